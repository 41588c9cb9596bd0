// A new user's first engine, with its cases and its build file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace opgauge {

struct ProjectRequest {
  std::string op;  // as typed
  std::string language;
  std::filesystem::path data_folder;  // holds templates and schemas
  std::string command;                // what starts opgauge, in a shell
};

struct ProjectFile {
  std::string name;
  std::string contents;
};

struct Project {
  std::vector<ProjectFile> files;
  std::string run_arguments;  // for `test` and `bench`, in the project's folder
  std::string advice;
};

// Throws Error for a name that is neither a known op nor a full name, with a suggestion.
Project make_project(const ProjectRequest& request);

// Writes all of its files or none. Throws Error if one of them exists.
void write_project(const Project& project, const std::filesystem::path& folder);

}  // namespace opgauge
