#include "analyzer/frontend/clang_frontend.h"

#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <clang/Lex/Lexer.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/Regex.h>

#include "analyzer/frontend/clang_arguments.h"
#include "analyzer/frontend/host/host_reader.h"
#include "analyzer/frontend/source_file_system.h"
#include "analyzer/frontend/token_repairs.h"
#include "analyzer/frontend/unit_reader.h"
#include "analyzer/model/error.h"
#include "analyzer/model/text.h"

namespace warplint::frontend {
namespace {

constexpr unsigned kMostErrorsShown = 5;
/// One error hides others, in the templates that its statement would have instantiated.
constexpr int kMostRepairRounds = 8;

template <auto make_reader, typename AnyCompilation>
class CompileAction : public clang::ASTFrontendAction {
 public:
  explicit CompileAction(AnyCompilation& compilation) : compilation_(compilation) {}

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    return make_reader(compiler, file, compilation_);
  }

 private:
  AnyCompilation& compilation_;
};

class KernelNameAction : public clang::PreprocessorFrontendAction {
 public:
  explicit KernelNameAction(std::set<std::string>& names) : names_(names) {}

 protected:
  void ExecuteAction() override {
    clang::Preprocessor& preprocessor = getCompilerInstance().getPreprocessor();
    preprocessor.IgnorePragmas();
    preprocessor.EnterMainSourceFile();
    clang::Token previous{};
    clang::Token token{};
    bool in_kernel_head = false;
    for (preprocessor.Lex(token); !token.is(clang::tok::eof); previous = token, preprocessor.Lex(token)) {
      if (token.isOneOf(clang::tok::l_brace, clang::tok::semi)) in_kernel_head = false;
      if (!previous.is(clang::tok::identifier)) continue;
      const llvm::StringRef word = previous.getIdentifierInfo()->getName();
      if (word == "global" && token.is(clang::tok::r_paren)) in_kernel_head = true;
      if (in_kernel_head && token.is(clang::tok::l_paren)) names_.insert(word.str());
    }
  }

 private:
  std::set<std::string>& names_;
};

/// Keeps the first errors as text, and looks in all of them for what can be repaired.
class ErrorLog : public clang::DiagnosticConsumer {
 public:
  void BeginSourceFile(const clang::LangOptions& language, const clang::Preprocessor* preprocessor) override {
    printer_.BeginSourceFile(language, preprocessor);
  }
  void EndSourceFile() override { printer_.EndSourceFile(); }

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
    if (getNumErrors() <= kMostErrorsShown) printer_.HandleDiagnostic(level, diagnostic);
    repairs_.observe(diagnostic);
    has_stopped_ |= level == clang::DiagnosticsEngine::Fatal;
    if (level < clang::DiagnosticsEngine::Error || !diagnostic.hasSourceManager()) return;
    const clang::SourceManager& sources = diagnostic.getSourceManager();
    for (auto at = diagnostic.getLocation(); at.isMacroID(); at = sources.getImmediateExpansionRange(at).getBegin()) {
      const llvm::StringRef macro = clang::Lexer::getImmediateMacroName(at, sources, {});
      failed_in_assert_ |= macro == "assert";
      lacks_textures_ |= macro == "__nv_tex_surf_handler";
    }
  }

  /// Returns whether another run may get further.
  bool adapt(Adaptations& adaptations) const {
    if (lacks_textures_ && !std::exchange(adaptations.has_textures, true)) return true;
    if (repairs_.apply_to(adaptations.repaired)) return true;
    // An assert may name something that exists only in a debug build.
    return failed_in_assert_ && std::exchange(adaptations.keeps_asserts, false);
  }

  const std::string& text() const { return text_; }
  /// After a fatal error, such as a header that is not found, Clang reads no more files.
  bool has_stopped() const { return has_stopped_; }

 private:
  std::string text_;
  llvm::raw_string_ostream stream_{text_};
  clang::DiagnosticOptions options_;
  clang::TextDiagnosticPrinter printer_{stream_, options_};
  DiagnosedRepairs repairs_;
  bool failed_in_assert_ = false;
  bool lacks_textures_ = false;
  bool has_stopped_ = false;
};

/// nvcc preprocesses with g++, whose version and whose own headers, such as omp.h, Clang does not take over.
void add_host_compiler(clang::CompilerInvocation& invocation) {
  clang::HeaderSearchOptions& search = invocation.getHeaderSearchOpts();
  // The driver reaches the standard library from the folder of g++: lib/gcc/TRIPLE/VERSION/../../../../include/c++.
  const llvm::Regex standard_library(R"(^(.*/gcc/[^/]+/([0-9]+)[^/]*)/(\.\./)*.*include/c\+\+)");
  for (const clang::HeaderSearchOptions::Entry& entry : search.UserEntries) {
    llvm::SmallVector<llvm::StringRef> groups;
    if (!standard_library.match(entry.Path, &groups)) continue;
    invocation.getPreprocessorOpts().addMacroDef(cat(kHostVersionMacro, '=', groups[2].str()));
    return search.AddPath(groups[1].str() + "/include", clang::frontend::After, false, true);
  }
  invocation.getPreprocessorOpts().addMacroDef(cat(kHostVersionMacro, "=__GNUC__"));
}

DiskAccesses run_clang(const Job& job, const Adaptations& adaptations, clang::FrontendAction& action, ErrorLog& log) {
  const std::vector<std::string> arguments = clang_arguments(job, adaptations.side);
  std::vector<const char*> words;
  words.reserve(arguments.size());
  for (const std::string& argument : arguments) words.push_back(argument.c_str());

  DiskAccesses accesses;
  clang::DiagnosticOptions driver_options;
  driver_options.IgnoreWarnings = true;
  clang::CreateInvocationOptions options;
  options.VFS = make_source_file_system(job, adaptations, accesses);
  options.Diags = clang::CompilerInstance::createDiagnostics(*options.VFS, driver_options, &log, false);
  std::shared_ptr<clang::CompilerInvocation> invocation = clang::createInvocation(words, options);
  accesses.consulted = job.consulted.get();  // The driver's search for a toolchain is no part of the unit.
  accesses.found.clear();
  if (!invocation || options.Diags->hasErrorOccurred()) return accesses;
  add_host_compiler(*invocation);
  invocation->getFrontendOpts().DisableFree = false;
  invocation->getDiagnosticOpts().ShowCarets = false;  // Keeps Clang's own count of errors off the terminal.
  invocation->getLangOpts().GPUAllowDeviceInit = !adaptations.repaired.empty();  // See kSharedAnnotation.
  invocation->getCodeGenOpts().ClearASTBeforeBackend = false;
  invocation->getCodeGenOpts().DisableLifetimeMarkers = true;
  invocation->getCodeGenOpts().RelaxedAliasing = true;

  clang::CompilerInstance compiler(std::move(invocation));
  compiler.setVirtualFileSystem(options.VFS);
  compiler.createDiagnostics(&log, false);
  compiler.ExecuteAction(action);
  return accesses;
}

/// Returns the errors of the back end.
std::string lower(Compilation& compilation) {
  std::string errors;
  llvm::raw_string_ostream stream(errors);
  compilation.context.setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo* diagnostic, void* output) {
        if (diagnostic->getSeverity() != llvm::DS_Error) return;
        llvm::DiagnosticPrinterRawOStream printer(*static_cast<llvm::raw_ostream*>(output));
        diagnostic->print(printer);
        printer << '\n';
      },
      &stream);
  lower_to_ptx(*compilation.module, compilation.backend, compilation.unit);
  return errors;
}

Unit completed(Unit unit, const Job& job, const DiskAccesses& accesses) {
  unit.ptx_name = job.file + ".ptx";
  unit.library_folders = {job.toolkit.root, kShimFolder, find_clang_resources(), "/usr/include"};
  unit.files.assign(accesses.found.begin(), accesses.found.end());
  // The columns of a repaired line are not those of the file.
  const auto is_shifted = [&](const FixIt& fix) {
    return accesses.repaired_lines.contains({fix.place.file, fix.place.line});
  };
  for (Finding& finding : unit.source_findings) {
    if (std::ranges::any_of(finding.fixes, is_shifted)) finding.fixes.clear();
  }
  return unit;
}

/// Clang's crash is an error of the input, too.
void run_safely(const Job& job, const std::function<void()>& work) {
  std::optional<std::string> failure = cat("Clang crashed on '", job.file, "'\n");
  llvm::CrashRecoveryContext::Enable();
  llvm::CrashRecoveryContext().RunSafely([&] {
    try {
      work();
      failure.reset();
    } catch (const std::exception& error) {
      failure = error.what();
    }
  });
  llvm::CrashRecoveryContext::Disable();
  if (failure) throw InputError(*failure);
}

HostSide compile_host_side(const Job& job, Adaptations adaptations) {
  adaptations.side = Side::kHost;
  bool makes_stand_ins = true;
  for (int round = 0;; ++round) {
    ErrorLog log;
    host::HostCompilation compilation{job, makes_stand_ins};
    CompileAction<host::make_host_reader, host::HostCompilation> action(compilation);
    std::set<std::string> files = run_clang(job, adaptations, action, log).found;
    if (compilation.code) return {std::move(compilation.code), std::move(files)};
    if (round < kMostRepairRounds && log.adapt(adaptations)) continue;
    if (!compilation.has_parsed || !std::exchange(makes_stand_ins, false)) throw InputError(log.text());
  }
}

void add_host_code(const Job& job, const Adaptations& adaptations, Unit& unit) {
  try {
    HostSide& side = (*job.host_sides)[job.instantiations];
    if (!side.code) run_safely(job, [&] { side = compile_host_side(job, adaptations); });
    unit.host = side.code;
    std::set<std::string> files = side.files;
    files.insert(unit.files.begin(), unit.files.end());
    unit.files.assign(files.begin(), files.end());
  } catch (const InputError& error) {
    const llvm::SmallVector<llvm::StringRef> lines(llvm::split(error.what(), '\n'));
    const auto* first = llvm::find_if(lines, [](llvm::StringRef line) { return line.contains("error: "); });
    unit.host_obstacle = first != lines.end() ? *first : lines.front();
  }
}

/// Gives the repairs that it took, if the unit has a host side.
std::optional<Adaptations> compile_device_side(const Job& job, std::span<const SourceCheck* const> checks, Unit& unit) {
  Adaptations adaptations;
  for (int round = 0;; ++round) {
    ErrorLog log;
    Compilation compilation{.job = job, .checks = checks, .was_repaired = !adaptations.repaired.empty()};
    CompileAction<make_unit_reader, Compilation> action(compilation);
    const DiskAccesses accesses = run_clang(job, adaptations, action, log);
    if (!compilation.module && round < kMostRepairRounds && log.adapt(adaptations)) continue;
    if (compilation.module && compilation.dropped_asserts.apply_to(adaptations.repaired)) continue;
    const std::string errors = compilation.module ? lower(compilation) : log.text();
    if (!compilation.module || !errors.empty())
      throw InputError(cat("Clang cannot compile '", job.file, "' for ", job.target.name(), ":\n", errors));
    unit = completed(std::move(compilation.unit), job, accesses);
    return compilation.has_host_side ? std::optional(std::move(adaptations)) : std::nullopt;
  }
}

}  // namespace

Unit compile_with_clang(const Job& job, std::span<const SourceCheck* const> checks) {
  Unit unit;
  std::optional<Adaptations> adaptations;
  run_safely(job, [&] { adaptations = compile_device_side(job, checks, unit); });
  if (adaptations) add_host_code(job, *adaptations, unit);
  return unit;
}

void add_host_code(const Job& job, Unit& unit) { add_host_code(job, {}, unit); }

std::set<std::string> kernel_names_in(const Job& job) {
  std::set<std::string> names;
  ErrorLog log;
  KernelNameAction action(names);
  run_clang(job, {}, action, log);
  return names;
}

bool follow_includes(const Job& job) {
  ErrorLog log;
  clang::PreprocessOnlyAction action;
  const DiskAccesses accesses = run_clang(job, {.keeps_only_directives = true}, action, log);
  // A header that only the host side includes may hold a launcher.
  ErrorLog host_log;
  clang::PreprocessOnlyAction host_action;
  run_clang(job, {.side = Side::kHost, .keeps_only_directives = true}, host_action, host_log);
  return !accesses.found.empty() && !log.has_stopped();
}

}  // namespace warplint::frontend
