#include "analyzer/frontend/scratch_folder.h"

#include <cstring>
#include <fstream>

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include "analyzer/frontend/files.h"

namespace warplint::frontend {

ScratchFolder::ScratchFolder() {
  llvm::SmallString<128> made;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("warplint", made))
    throw InputError("cannot make a temporary folder: " + error.message());
  path_ = made.str();
}

ScratchFolder::~ScratchFolder() { std::ignore = llvm::sys::fs::remove_directories(path_); }

std::string ScratchFolder::path(std::string_view name) const { return cat(path_, '/', name); }

void ScratchFolder::write(std::string_view name, std::string_view text) const {
  if (!(std::ofstream(path(name)) << text << std::flush))
    throw InputError(cat("cannot write '", path(name), "': ", std::strerror(errno)));
}

std::string ScratchFolder::read(std::string_view name) const { return read_text(path(name)); }

bool ScratchFolder::run(const std::vector<std::string>& command, std::string_view output,
                        std::string_view errors) const {
  for (const std::string_view name : {output, errors}) write(name, "");
  const std::vector<llvm::StringRef> words(command.begin(), command.end());
  std::string error;
  const int status = llvm::sys::ExecuteAndWait(words.front(), words, std::nullopt,
                                               {{""}, {path(output)}, {path(errors)}}, 0, 0, &error);
  if (status < 0) throw InputError(cat("cannot run '", command.front(), "': ", error));
  return status == 0;
}

}  // namespace warplint::frontend
