#include "analyzer/frontend/source_file_system.h"

#include <clang/Lex/DependencyDirectivesScanner.h>
#include <llvm/Support/MemoryBuffer.h>

#include "analyzer/frontend/files.h"
#include "analyzer/frontend/host/core_models.h"
#include "analyzer/frontend/host/cuda_models.h"
#include "analyzer/frontend/host/ggml_models.h"
#include "analyzer/frontend/host/stand_ins.h"
#include "analyzer/frontend/host/torch_models.h"
#include "analyzer/frontend/instantiations.h"
#include "analyzer/frontend/own_files.h"
#include "analyzer/frontend/shim_headers.h"
#include "analyzer/frontend/token_repairs.h"
#include "analyzer/model/overlay.h"

namespace warplint::frontend {
namespace {

namespace vfs = llvm::vfs;

class LoadedFile : public vfs::File {
 public:
  LoadedFile(const vfs::Status& status, std::unique_ptr<llvm::MemoryBuffer> text)
      : status_(vfs::Status::copyWithNewSize(status, text->getBufferSize())), text_(std::move(text)) {}

  llvm::ErrorOr<vfs::Status> status() override { return status_; }
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine& name, int64_t /*size*/,
                                                               bool /*null_terminated*/,
                                                               bool /*is_volatile*/) override {
    return llvm::MemoryBuffer::getMemBufferCopy(text_->getBuffer(), name);
  }
  std::error_code close() override { return {}; }

 private:
  vfs::Status status_;
  std::unique_ptr<llvm::MemoryBuffer> text_;
};

class OverlaidFileSystem : public vfs::ProxyFileSystem {
 public:
  OverlaidFileSystem() : ProxyFileSystem(vfs::getRealFileSystem()) {}

  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& path) override {
    const std::string* text = overlaid_text(path.str());
    if (text != nullptr) return status_of(path, *text);
    if (is_removed(path.str())) return std::make_error_code(std::errc::no_such_file_or_directory);
    auto on_disk = ProxyFileSystem::status(path);
    if (on_disk || !leads_to_overlay(path.str())) return on_disk;
    return vfs::Status(path, vfs::getNextVirtualUniqueID(), {}, 0, 0, 0, llvm::sys::fs::file_type::directory_file,
                       llvm::sys::fs::all_all);
  }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& path) override {
    const std::string* text = overlaid_text(path.str());
    if (is_removed(path.str())) return std::make_error_code(std::errc::no_such_file_or_directory);
    if (text == nullptr) return ProxyFileSystem::openFileForRead(path);
    return std::make_unique<LoadedFile>(status_of(path, *text), llvm::MemoryBuffer::getMemBufferCopy(*text, path));
  }

 private:
  static vfs::Status status_of(const llvm::Twine& path, const std::string& text) {
    // Every path of the file leads to this one string.
    const llvm::sys::fs::UniqueID id(0, reinterpret_cast<uintptr_t>(&text));
    return {path, id, {}, 0, 0, text.size(), llvm::sys::fs::file_type::regular_file, llvm::sys::fs::all_read};
  }
};

class RepairingFileSystem : public vfs::ProxyFileSystem {
 public:
  RepairingFileSystem(const Job& job, const Adaptations& adaptations, DiskAccesses& accesses)
      : ProxyFileSystem(llvm::makeIntrusiveRefCnt<OverlaidFileSystem>()),
        job_(job),
        own_files_(job),
        adaptations_(adaptations),
        accesses_(accesses) {}

  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& path) override {
    auto found = ProxyFileSystem::status(path);
    if (!found) note_consulted(path.str());
    return found;
  }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& path) override {
    auto file = ProxyFileSystem::openFileForRead(path);
    if (!file) return note_consulted(path.str()), file.getError();
    const auto status = (*file)->status();
    if (!status || !status->isRegularFile()) return file;
    auto text = (*file)->getBuffer(path);
    if (!text) return text.getError();
    const std::string name = normal_path(path.str());
    accesses_.found.insert(name);
    note_consulted(path.str());

    const llvm::StringRef on_disk = (*text)->getBuffer();
    const auto diagnosed = adaptations_.repaired.find(status->getUniqueID());
    const std::optional<std::string> repaired =
        diagnosed != adaptations_.repaired.end() ? diagnosed->second : adapted(name, on_disk);
    if (repaired && !adaptations_.keeps_only_directives) note_repaired_lines(name, on_disk, *repaired);
    if (repaired) text = llvm::MemoryBuffer::getMemBufferCopy(*repaired, path);
    return std::make_unique<LoadedFile>(*status, std::move(*text));
  }

 private:
  /// A library tests for Clang in order to compile there, so only the project's own files are told that it is nvcc.
  std::optional<std::string> adapted(const std::string& file, llvm::StringRef on_disk) {
    const bool sees_nvcc = !job_.options.is_for_clang && own_files_.contains(file);
    std::string text = sees_nvcc ? with_nvcc_identity(on_disk.str()) : on_disk.str();
    if (std::optional<std::string> repaired = repair_tokens(text)) text = std::move(*repaired);
    if (adaptations_.keeps_only_directives) text = directives_of(text);
    return text != on_disk ? std::optional(std::move(text)) : std::nullopt;
  }

  void note_repaired_lines(const std::string& file, llvm::StringRef before, llvm::StringRef after) {
    for (uint32_t line = 1; !before.empty(); ++line) {
      if (before.split('\n').first != after.split('\n').first) accesses_.repaired_lines.emplace(file, line);
      before = before.split('\n').second;
      after = after.split('\n').second;
    }
  }

  /// With its dots, since the link ahead of one may change.
  void note_consulted(const std::string& path) {
    if (accesses_.consulted != nullptr && !path.starts_with(kShimFolder))
      accesses_.consulted->insert(std::filesystem::absolute(path));
  }

  const Job& job_;
  OwnFiles own_files_;
  const Adaptations& adaptations_;
  DiskAccesses& accesses_;
};

}  // namespace

std::string directives_of(llvm::StringRef source) {
  llvm::SmallVector<clang::dependency_directives_scan::Token> tokens;
  llvm::SmallVector<clang::dependency_directives_scan::Directive> directives;
  if (clang::scanSourceForDependencyDirectives(source, tokens, directives)) return source.str();
  std::string text;
  for (const auto& directive : directives) {
    if (!directive.Tokens.empty())
      text.append(source.slice(directive.Tokens.front().Offset, directive.Tokens.back().getEnd())).push_back('\n');
  }
  return text;
}

llvm::IntrusiveRefCntPtr<vfs::FileSystem> make_source_file_system(const Job& job, const Adaptations& adaptations,
                                                                  DiskAccesses& accesses) {
  const auto shims = llvm::makeIntrusiveRefCnt<vfs::InMemoryFileSystem>();
  const auto add = [&](const ShimHeader& header) {
    shims->addFile(llvm::Twine(kShimFolder) + "/" + header.name, 0, llvm::MemoryBuffer::getMemBufferCopy(header.text));
  };
  for (const ShimHeader& header : {kPrelude, kAtomicsPrelude, kCutlassPlatformShim, kCurandShim}) add(header);
  for (const ShimHeader& header :
       {host::kCoreModels, host::kCudaModels, host::kTorchModels, host::kGgmlModels, host::kStandIns})
    add(header);
  if (adaptations.side == Side::kHost) add(host::kStringShim);
  if (!adaptations.has_textures) add(kNoTexturesShim);
  if (adaptations.keeps_asserts) add(kAssertShim);
  add({kInstantiatingFile, instantiating_source(job.instantiations)});
  const auto overlay = llvm::makeIntrusiveRefCnt<vfs::OverlayFileSystem>(
      llvm::makeIntrusiveRefCnt<RepairingFileSystem>(job, adaptations, accesses));
  overlay->pushOverlay(shims);
  return overlay;
}

}  // namespace warplint::frontend
