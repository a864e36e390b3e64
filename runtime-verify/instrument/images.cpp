#include "runtime-verify/instrument/images.h"

#include <algorithm>
#include <cstring>

#include <dlfcn.h>
#include <elf.h>

#include "analyzer/model/error.h"
#include "analyzer/model/text.h"

namespace warplint::verify {
namespace {

// The layout of a fat binary is not documented. These fields are what nvcc 12 and 13 write.

struct Wrapper {
  static constexpr uint32_t kMagic = 0x466243b1;

  uint32_t magic;
  uint32_t version;
  const void* fat_binary;
};

struct FatBinary {
  static constexpr uint32_t kMagic = 0xba55ed50;

  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t bytes;
};

struct Entry {
  static constexpr uint16_t kPtx = 1;
  static constexpr uint16_t kMachineCode = 2;
  static constexpr uint64_t kLz4 = 1 << 13;
  static constexpr uint64_t kZstd = 1 << 15;
  static constexpr uint64_t kOneArchitecture = 1 << 20;
  static constexpr uint64_t kOneFamily = 1 << 21;

  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t bytes;
  uint32_t packed_bytes;
  std::array<uint32_t, 2> unused;
  uint32_t architecture;
  uint64_t name;
  uint64_t flags;
  uint64_t unused_too;
  uint64_t unpacked_bytes;

  bool runs_on(uint32_t device) const {
    if ((flags & kOneArchitecture) != 0) return architecture == device;
    return architecture <= device && ((kind == kPtx && (flags & kOneFamily) == 0) || architecture / 10 == device / 10);
  }
  /// The driver takes the highest.
  std::tuple<uint32_t, bool, bool> rank() const {
    return {architecture, (flags & kOneArchitecture) != 0, (flags & kOneFamily) != 0};
  }
};

template <typename Value>
Value read_at(const void* base, size_t offset = 0) {
  Value value;
  std::memcpy(&value, static_cast<const char*>(base) + offset, sizeof value);
  return value;
}

/// Every system has these libraries, since its package manager needs them, but few have their headers.
template <typename Function>
Function* library_function(const char* library, const char* name) {
  void* const handle = dlopen(library, RTLD_NOW);
  void* const function = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (function == nullptr) throw InputError(cat("it is compressed, and ", library, " cannot be loaded"));
  return reinterpret_cast<Function*>(function);
}

std::string unpack(const char* at) {
  const auto entry = read_at<Entry>(at);
  const char* const packed = at + entry.header_bytes;
  if ((entry.flags & (Entry::kLz4 | Entry::kZstd)) == 0) return {packed, entry.bytes};
  std::string bytes(entry.unpacked_bytes, '\0');
  const size_t size =
      (entry.flags & Entry::kZstd) != 0
          ? library_function<size_t(void*, size_t, const void*, size_t)>("libzstd.so.1", "ZSTD_decompress")(
                bytes.data(), bytes.size(), packed, entry.packed_bytes)
          : library_function<int(const char*, char*, int, int)>("liblz4.so.1", "LZ4_decompress_safe")(
                packed, bytes.data(), static_cast<int>(entry.packed_bytes), static_cast<int>(bytes.size()));
  if (size > bytes.size()) throw InputError("its compressed code is damaged");
  return bytes;
}

std::optional<ImagePtx> ptx_in_machine_code(const char* elf) {
  const auto header = read_at<Elf64_Ehdr>(elf);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) return std::nullopt;
  const auto section = [&](size_t index) {
    return read_at<Elf64_Shdr>(elf, header.e_shoff + (index * header.e_shentsize));
  };
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr candidate = section(index);
    if (std::string_view(elf + section(header.e_shstrndx).sh_offset + candidate.sh_name) != ".nv_debug_ptx_txt")
      continue;
    std::string text(elf + candidate.sh_offset, candidate.sh_size);
    std::ranges::replace(text, '\0', '\n');
    return ImagePtx{text, true};
  }
  return std::nullopt;
}

std::optional<ImagePtx> ptx_in_fat_binary(const char* image, uint32_t architecture) {
  const auto header = read_at<FatBinary>(image);
  const auto rank = [](const char* entry) { return read_at<Entry>(entry).rank(); };
  const char* ptx = nullptr;
  const char* machine_code = nullptr;
  for (const char* at = image + header.header_bytes; at < image + header.header_bytes + header.bytes;) {
    const auto entry = read_at<Entry>(at);
    if (entry.header_bytes < sizeof entry) return std::nullopt;
    const char*& best = entry.kind == Entry::kPtx ? ptx : machine_code;
    const bool is_code = entry.kind == Entry::kPtx || entry.kind == Entry::kMachineCode;
    if (is_code && entry.runs_on(architecture) && (best == nullptr || entry.rank() > rank(best))) best = at;
    at += entry.header_bytes + entry.bytes;
  }
  if (ptx != nullptr && (machine_code == nullptr || rank(ptx) >= rank(machine_code))) {
    std::string text = unpack(ptx);
    text.resize(std::strlen(text.c_str()));
    return ImagePtx{text};
  }
  return machine_code != nullptr ? ptx_in_machine_code(unpack(machine_code).data()) : std::nullopt;
}

bool starts_with(const void* image, uint32_t magic) {
  // Text may be shorter than a word, but no magic has a zero byte.
  return std::strncmp(static_cast<const char*>(image), reinterpret_cast<const char*>(&magic), sizeof magic) == 0;
}

}  // namespace

const void* unwrapped(const void* image) {
  return starts_with(image, Wrapper::kMagic) ? read_at<Wrapper>(image).fat_binary : image;
}

std::optional<ImagePtx> ptx_in(const void* image, uint32_t architecture) {
  const auto* const bytes = static_cast<const char*>(unwrapped(image));
  if (starts_with(bytes, FatBinary::kMagic)) return ptx_in_fat_binary(bytes, architecture);
  if (std::strncmp(bytes, ELFMAG, SELFMAG) == 0) return ptx_in_machine_code(bytes);
  return std::strstr(bytes, ".version") != nullptr ? std::optional(ImagePtx{bytes}) : std::nullopt;
}

}  // namespace warplint::verify
