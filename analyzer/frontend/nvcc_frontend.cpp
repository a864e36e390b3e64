#include "analyzer/frontend/nvcc_frontend.h"

#include <filesystem>
#include <regex>

#include <llvm/ADT/StringExtras.h>

#include "analyzer/frontend/files.h"
#include "analyzer/frontend/instantiations.h"
#include "analyzer/frontend/scratch_folder.h"
#include "analyzer/frontend/shim_headers.h"

namespace warplint::frontend {
namespace {

class NvccRun {
 public:
  explicit NvccRun(const Job& job) : job_(job) {}

  bool compile(bool keeps_preconditions) const {
    std::filesystem::remove(path(kAssertShim.name));
    if (keeps_preconditions) folder_.write(kAssertShim.name, kAssertShim.text);
    folder_.write(kAssumeShim.name, keeps_preconditions ? kAssumeShim.text : "");
    if (!job_.instantiations.empty()) folder_.write(kInstantiatingFile, instantiating_source(job_));
    return folder_.run(arguments(), "log", "log");
  }

  InputError failure() const {
    return InputError{
        cat("nvcc cannot compile '", job_.file, "' for ", job_.target.name(), ":\n", folder_.read("log"))};
  }

  std::string ptx() const { return folder_.read("unit.ptx"); }

  /// nvcc writes a rule for make, with one file on each line.
  std::vector<std::string> files() const {
    std::set<std::string> found{job_.file};
    const std::string rule = std::regex_replace(folder_.read("unit.d"), std::regex(R"(\\ )"), " ");
    for (const llvm::StringRef line : llvm::drop_begin(llvm::split(rule, '\n'))) {
      const llvm::StringRef file = line.trim(" \t\\");
      if (!file.empty() && !file.starts_with(folder_.path())) found.insert(normal_path(file.str()));
    }
    return {found.begin(), found.end()};
  }

 private:
  std::string path(std::string_view name) const { return folder_.path(name); }

  std::vector<std::string> arguments() const {
    const CompileOptions& options = job_.options;
    std::vector<std::string> words{job_.toolkit.nvcc(), "-x", "cu", "-ptx", "-lineinfo", "-w"};
    words.insert(words.end(), {"-arch", job_.target.name(), "-std", options.standard, "-I", folder_.path()});
    words.insert(words.end(),
                 {"-o", path("unit.ptx"), "-MD", "-MF", path("unit.d"), "-include", path(kAssumeShim.name)});
    // The build may name another host compiler than the default one, which we need only as a preprocessor.
    words.emplace_back("-allow-unsupported-compiler");
    if (options.relaxed_constexpr) words.emplace_back("--expt-relaxed-constexpr");
    if (options.extended_lambda) words.emplace_back("--extended-lambda");
    if (options.relocatable) words.emplace_back("-rdc=true");
    if (options.fast_math) words.emplace_back("--use_fast_math");
    for (const std::string& word : options.preprocessor) {
      // The lists are split already; nvcc must not split them again.
      words.push_back(word.find('"') != std::string::npos ? word : std::regex_replace(word, std::regex(","), "\\,"));
    }
    words.push_back(job_.instantiations.empty() ? job_.file : path(kInstantiatingFile));
    return words;
  }

  const Job& job_;
  ScratchFolder folder_;
};

}  // namespace

Unit compile_with_nvcc(const Job& job) {
  const NvccRun nvcc(job);
  // An assert may name something that exists only in a debug build.
  if (!nvcc.compile(true) && !nvcc.compile(false)) throw nvcc.failure();
  return {.ptx = nvcc.ptx(),
          .ptx_name = job.file + ".ptx",
          .library_folders = {job.toolkit.root, "/usr/include"},
          .files = nvcc.files()};
}

std::string shipped_ptx(const Job& job) {
  const NvccRun nvcc(job);
  if (!nvcc.compile(false)) throw nvcc.failure();
  return nvcc.ptx();
}

}  // namespace warplint::frontend
