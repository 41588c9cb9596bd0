#include "worker/parent/fork_servers.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "core/error.hpp"

namespace opgauge {
namespace {

constexpr std::size_t most_fork_servers = 4;
constexpr double preload_timeout_s = 120;
constexpr double fork_timeout_s = 10;

// What it sets before it imports a framework would come too late.
bool prepares_its_imports(const SourceText& engine) {
  return engine.mentions("environ") || engine.mentions("putenv") ||
         engine.mentions("sys.path.insert");
}

// Only packages that are known to start no device and no thread as they are imported.
std::vector<std::string> packages_to_preload(const SourceText& engine, bool compiles) {
  std::vector<std::string> packages;
  for (const char* package : {"torch", "onnxruntime", "onnx", "scipy"}) {
    if (engine.imports(package)) packages.emplace_back(package);
  }
  const bool traces = compiles || engine.mentions("torch.compile") ||
                      engine.mentions("torch._dynamo") || engine.mentions("custom_op");
  if (traces && engine.imports("torch")) packages.emplace_back("torch._dynamo");
  return packages;
}

pid_t ask_for_fork(Process& server, const WorkerDescriptors& descriptors, bool wants_more_dtypes) {
  const Descriptor folder(open(".", O_PATH | O_CLOEXEC));
  std::array<int, 7> sent{};
  *std::ranges::copy(descriptors, sent.begin()).out = folder.get();
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof sent)> control{};
  char byte = wants_more_dtypes ? 1 : 0;
  iovec data{&byte, 1};
  const msghdr message{.msg_iov = &data,
                       .msg_iovlen = 1,
                       .msg_control = control.data(),
                       .msg_controllen = control.size()};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(sizeof sent);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), sent.data(), sizeof sent);
  if (sendmsg(server.socket(), &message, MSG_NOSIGNAL) != 1) fail("the fork server is gone");

  const pid_t pid = server.receive(fork_timeout_s, SIZE_MAX).header.at("pid");
  siginfo_t info{};
  if (pid <= 0 || waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
    fail("the fork server gave no child of ours");
  }
  return pid;
}

}  // namespace

ForkServers::Entry& ForkServers::entry_for(const std::vector<std::string>& command,
                                           const std::vector<std::string>& environment) {
  std::vector<std::string> key = command;
  key.insert(key.end(), environment.begin(), environment.end());
  if (const auto found = std::ranges::find(servers_, key, &Entry::key); found != servers_.end()) {
    servers_.splice(servers_.begin(), servers_, found);
    return servers_.front();
  }
  if (servers_.size() == most_fork_servers) servers_.pop_back();
  auto process = std::make_unique<Process>(command, environment);
  if (process->receive(preload_timeout_s, SIZE_MAX).header.at("forks") != true) process.reset();
  return servers_.emplace_front(Entry{key, std::move(process)});
}

void ForkServers::note_dtypes(const Problem& problem) {
  for (const Operands* operands : {&problem.inputs, &problem.outputs}) {
    for (const auto& operand : *operands) {
      if (operand && !numpy_has(operand->layout.dtype)) has_seen_more_dtypes_ = true;
    }
  }
}

std::unique_ptr<Process> ForkServers::fork_worker(const SourceText& engine, bool compiles,
                                                  std::vector<std::string> command,
                                                  const std::vector<std::string>& environment) {
  if (prepares_its_imports(engine)) return nullptr;
  command.emplace_back("forks");
  for (const std::string& package : packages_to_preload(engine, compiles))
    command.push_back(package);
  Process* server = nullptr;
  try {
    server = entry_for(command, environment).process.get();
    if (server == nullptr) return nullptr;
    const bool wants_more_dtypes = has_seen_more_dtypes_ || engine.imports("ml_dtypes");
    return std::make_unique<Process>([=](const WorkerDescriptors& descriptors) {
      return ask_for_fork(*server, descriptors, wants_more_dtypes);
    });
  } catch (const std::exception&) {
    // The fresh interpreter will say what it lacks; a server that has died is started again.
    if (server != nullptr) servers_.pop_front();
    return nullptr;
  }
}

}  // namespace opgauge
