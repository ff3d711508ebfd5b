#include "isa/support/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "isa/support/error.hpp"
#include "isa/support/run_files.hpp"

namespace guardbit::inline support {
namespace fs = std::filesystem;
namespace {

/// The partial files that are open, in a form that a signal handler may read.
std::array<std::atomic<const char*>, 64> partial_files;

void replace_entry(const char* old_entry, const char* new_entry) {
  for (auto& entry : partial_files) {
    const char* expected = old_entry;
    if (entry.compare_exchange_strong(expected, new_entry)) return;
  }
}

/// Gives a new file the owner, group and permissions of the one that it will replace, as far as
/// this user and the file system can. It was made for its owner alone, so no failure exposes it.
void inherit_access(int file, const fs::path& old_path, const struct stat& old) {
  const bool same_group = ::fchown(file, old.st_uid, old.st_gid) == 0 ||
                          ::fchown(file, static_cast<uid_t>(-1), old.st_gid) == 0;
  // Another group gets no more than everyone has.
  const mode_t group = same_group ? old.st_mode & S_IRWXG : (old.st_mode & S_IRWXO) << 3;
  ::fchmod(file, (old.st_mode & (S_IRWXU | S_IRWXO)) | group);
  constexpr const char* acl = "system.posix_acl_access";
  std::array<char, 4096> entries{};
  const ssize_t size = ::getxattr(old_path.c_str(), acl, entries.data(), entries.size());
  if (size > 0 && same_group) ::fsetxattr(file, acl, entries.data(), size, 0);
}

}  // namespace

void remove_partial_files() {
  for (const auto& entry : partial_files) {
    if (const char* path = entry.load()) ::unlink(path);
  }
}

void remove_partial_files_on_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto before = std::signal(number, [](int received) {
      remove_partial_files();
      std::signal(received, SIG_DFL);
      std::raise(received);
    });
    if (before == SIG_IGN) std::signal(number, SIG_IGN);  // as under nohup
  }
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  check_output(path_);
  struct stat old{};
  const bool exists = ::stat(path_.c_str(), &old) == 0;
  // A rename would replace even a file that is read-only.
  if (exists ? ::access(path_.c_str(), W_OK) != 0 : errno != ENOENT) fail();
  if (exists && !S_ISREG(old.st_mode)) {
    file_ = std::fopen(path_.c_str(), "wbe");
    if (file_ == nullptr) fail();
    return;
  }
  // Renaming onto a link would replace the link, not the file that it names.
  target_ = link_target(path_);
  static std::atomic<unsigned> serial = 0;
  partial_ = target_.parent_path() / fmt::format(".guardbit-{}-{}.partial", ::getpid(), serial++);
  const int file =
      ::open(partial_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, exists ? 0600 : 0666);
  if (file < 0) fail();
  if (exists) inherit_access(file, target_, old);
  file_ = ::fdopen(file, "wb");
  if (file_ == nullptr) fail();
  replace_entry(nullptr, partial_.c_str());
}

AtomicFile::~AtomicFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (partial_.empty()) return;
  ::unlink(partial_.c_str());
  replace_entry(partial_.c_str(), nullptr);
}

void AtomicFile::write(const void* data, std::size_t bytes) {
  ensure(file_ != nullptr, "nothing is written after commit()");
  // Only a hint: room that is taken at once fills a third faster.
  if (bytes >= 1 << 20)
    ::fallocate(::fileno(file_), FALLOC_FL_KEEP_SIZE, ::ftello(file_), static_cast<off_t>(bytes));
  if (bytes != 0 && std::fwrite(data, 1, bytes, file_) != bytes) fail();
}

void AtomicFile::commit() {
  ensure(file_ != nullptr, "a file is committed once");
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail();
  if (!partial_.empty() && std::rename(partial_.c_str(), target_.c_str()) != 0) fail();
}

void AtomicFile::fail() const {
  reject("{}: cannot be written: {}", path_.string(), std::strerror(errno));
}

void write_whole(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "guardbit-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    reject("{}: cannot be made: {}; set TMPDIR to a folder that can be written", name,
           std::strerror(errno));
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace guardbit::inline support
