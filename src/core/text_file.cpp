#include "core/text_file.hpp"

#include <iconv.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace opgauge {

namespace {

std::string read_as_utf8(const std::filesystem::path& path) {
  std::string bytes = read_file(path, max_text_bytes);
  if (bytes.starts_with("\xef\xbb\xbf")) return bytes.erase(0, 3);
  if (!bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")) return bytes;

  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (converter != reinterpret_cast<iconv_t>(-1)) {
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
  }
  if (unread > 0) {
    fail("{}: cannot decode UTF-16 at byte {}; save the file as UTF-8", path.string(),
         bytes.size() - unread);
  }
  text.resize(text.size() - room);
  return text;
}

}  // namespace

std::string read_text_file(const std::filesystem::path& path) {
  std::string text = read_as_utf8(path);
  if (trim(text).empty()) fail("{}: the file is empty", path.string());
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
  return text;
}

}  // namespace opgauge
