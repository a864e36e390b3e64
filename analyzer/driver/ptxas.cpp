#include "analyzer/driver/ptxas.h"

#include <filesystem>

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Regex.h>

#include "analyzer/driver/names.h"
#include "analyzer/frontend/scratch_folder.h"
#include "analyzer/model/error.h"
#include "analyzer/model/text.h"
#include "analyzer/ptx/parser.h"

namespace warplint::driver {
namespace {

// A kernel's .nv.info section is a list of attributes. Those of this format have a size, and that many bytes.
constexpr uint8_t kSizedFormat = 4;
/// Pairs of a kind and an offset into the code.
constexpr uint8_t kAnnotations = 0x55;
constexpr uint32_t kSpillOrRefill = 1;

template <typename T>
T checked(llvm::Expected<T> result) {
  if (!result) throw InputError("cannot read the output of ptxas: " + llvm::toString(result.takeError()));
  return std::move(*result);
}

llvm::StringRef section_of(const llvm::object::ObjectFile& cubin, const std::string& name) {
  for (const llvm::object::SectionRef& section : cubin.sections()) {
    if (checked(section.getName()) == name) return checked(section.getContents());
  }
  return {};
}

std::vector<uint32_t> spill_offsets(llvm::StringRef info) {
  const llvm::DataExtractor data(info, true, sizeof(uint64_t));
  std::vector<uint32_t> offsets;
  for (uint64_t next = 0; data.isValidOffsetForDataOfSize(next, sizeof(uint32_t));) {
    const uint8_t format = data.getU8(&next);
    const uint8_t attribute = data.getU8(&next);
    const uint16_t size = data.getU16(&next);
    if (format != kSizedFormat) continue;
    for (uint64_t pair = next; attribute == kAnnotations && pair + sizeof(uint64_t) <= next + size;
         pair += sizeof(uint64_t)) {
      uint64_t field = pair;
      if (data.getU32(&field) == kSpillOrRefill) offsets.push_back(data.getU32(&field));
    }
    next += size;
  }
  return offsets;
}

/// From offsets into the code to lines of the PTX text.
std::map<uint64_t, uint32_t> read_line_table(llvm::StringRef section) {
  llvm::DWARFDataExtractor data(section, true, sizeof(uint64_t));
  llvm::DWARFDebugLine::LineTable table;
  uint64_t offset = 0;
  const auto context =
      llvm::DWARFContext::create(llvm::StringMap<std::unique_ptr<llvm::MemoryBuffer>>(), sizeof(uint64_t));
  if (llvm::Error error = table.parse(data, &offset, *context, nullptr, llvm::consumeError))
    throw InputError("cannot read the line table of ptxas: " + llvm::toString(std::move(error)));
  std::map<uint64_t, uint32_t> lines;
  for (const llvm::DWARFDebugLine::Row& row : table.Rows) lines.emplace(row.Address.Address, row.Line);
  return lines;
}

uint32_t number_in(llvm::StringRef log, const char* pattern) {
  llvm::SmallVector<llvm::StringRef> groups;
  return llvm::Regex(pattern).match(log, &groups) ? std::stoul(groups[1].str()) : 0;
}

class Assembler {
 public:
  explicit Assembler(const CompiledUnit& compiled)
      : compiled_(compiled), text_(compiled.shipped_ptx()), module_(ptx::parse(text_, compiled.unit.ptx_name)) {}

  std::optional<Assembly> run(const std::string& ptxas, const std::string& symbol) const {
    // The compilers mangle anonymous namespaces and internal names differently.
    auto entry = std::ranges::find(module_.functions, symbol, &ptx::Function::name);
    if (entry == module_.functions.end()) {
      entry = std::ranges::find_if(module_.functions, [&](const ptx::Function& function) {
        return function.is_kernel && kernel_name(function.name) == kernel_name(symbol);
      });
    }
    if (entry == module_.functions.end()) return std::nullopt;

    const frontend::ScratchFolder folder;
    folder.write("unit.ptx", text_);
    const std::string cubin = folder.path("unit.cubin");
    std::vector<std::string> command{ptxas, "-v", "-lineinfo", "-arch", module_.target, "-e", entry->name};
    command.insert(command.end(), {"-o", cubin, folder.path("unit.ptx")});
    if (compiled_.register_limit) command.push_back(cat("-maxrregcount=", *compiled_.register_limit));
    if (!folder.run(command, "log", "log"))
      throw InputError(cat("ptxas cannot assemble '", kernel_label(symbol), "':\n", folder.read("log")));

    Assembly assembly = read_log(folder.read("log"), *entry);
    if (assembly.spill_store_bytes != 0) read_spills(cubin, *entry, assembly);
    return assembly;
  }

 private:
  /// The source of the first instruction at or after a line of the PTX text.
  InlineChain chain_at(const ptx::Function& entry, uint32_t line) const {
    const auto instruction = std::ranges::lower_bound(entry.body, line, {}, &ptx::Instruction::line);
    if (instruction == entry.body.end() || line < entry.line) return {};
    if (module_.files.empty()) return {{compiled_.unit.ptx_name, instruction->line}};
    InlineChain chain;
    for (uint32_t at = instruction->location; at != 0; at = module_.locations[at].inlined_at) {
      const ptx::Location& location = module_.locations[at];
      const auto file = module_.files.find(location.file);
      if (location.line != 0 && file != module_.files.end())
        chain.push_back({std::filesystem::path(file->second).lexically_normal(), location.line, location.column});
    }
    return chain;
  }

  Assembly read_log(llvm::StringRef log, const ptx::Function& entry) const {
    Assembly assembly{number_in(log, "Used ([0-9]+) registers"), number_in(log, "([0-9]+) bytes smem"),
                      number_in(log, "([0-9]+) bytes spill stores")};
    const llvm::Regex remark(
        R"(\(C75[0-9]+\) (Potential Performance Loss: )?(wgmma.* serialized.*|warpgroup.wait.*) in (the )?function)");
    llvm::SmallVector<llvm::StringRef> groups;
    for (const llvm::StringRef line : llvm::split(log, '\n')) {
      if (!remark.match(line, &groups)) continue;
      const uint32_t named = number_in(line, "around line ([0-9]+)");
      // The line that it names is one of the PTX, which would only mislead beside the source's.
      const std::string reason = llvm::Regex(" in around line [0-9]+").sub("", groups[2]);
      assembly.serializations.push_back({llvm::Regex("  +").sub(" ", reason), chain_at(entry, named)});
    }
    return assembly;
  }

  void read_spills(const std::string& file, const ptx::Function& entry, Assembly& assembly) const {
    const auto cubin = checked(llvm::object::ObjectFile::createObjectFile(file));
    const auto lines = read_line_table(section_of(*cubin.getBinary(), ".nv_debug_line_sass"));
    for (const uint32_t offset : spill_offsets(section_of(*cubin.getBinary(), ".nv.info." + entry.name))) {
      const auto after = lines.upper_bound(offset);
      if (after != lines.begin()) assembly.spills.push_back(chain_at(entry, std::prev(after)->second));
    }
  }

  const CompiledUnit& compiled_;
  std::string text_;
  ptx::Module module_;
};

}  // namespace

std::function<std::optional<Assembly>(const std::string& symbol)> assembler_for(const CompiledUnit& compiled) {
  return [&compiled, assembler = std::make_shared<std::optional<Assembler>>()](
             const std::string& symbol) -> std::optional<Assembly> {
    const std::string ptxas = compiled.cuda_root + "/bin/ptxas";
    if (compiled.cuda_root.empty() || !llvm::sys::fs::can_execute(ptxas)) return std::nullopt;
    if (!*assembler) assembler->emplace(compiled);
    return (*assembler)->run(ptxas, symbol);
  };
}

}  // namespace warplint::driver
