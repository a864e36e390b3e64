#include "analyzer/frontend/host/host_code.h"

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

#include "analyzer/frontend/host/translate.h"

namespace warplint::frontend::host {
namespace {

using launch::Entry;
using llvm::dyn_cast;
using Nodes = HostModule::Nodes;
using Edges = HostModule::Edges;

/// In the order of launch::Primitive.
constexpr auto kPrimitiveNames = std::to_array<std::string_view>(
    {"copy", "fill", "allocate", "allocate_on_device", "is_known", "varies", "property", "pointer_property", "target",
     "kernel_limit", "function_named", "stand_in_kernel", "encode_tensor_map", "launch", "order"});
static_assert(kPrimitiveNames.size() == static_cast<size_t>(launch::Primitive::kOrder) + 1);

Nodes only(llvm::GlobalObject* node) { return {&node, &node + 1}; }

bool is_initializer(const llvm::GlobalObject& node) { return node.getName().starts_with("__cxx_global_var_init"); }

/// The functions that do more with an address than to load from it.
void find_writers(llvm::Value& address, Nodes& writers) {
  for (llvm::User* user : address.users()) {
    if (llvm::isa<llvm::GEPOperator>(user)) {
      find_writers(*user, writers);
    } else if (auto* instruction = dyn_cast<llvm::Instruction>(user);
               instruction != nullptr && !llvm::isa<llvm::LoadInst>(user)) {
      if (!is_initializer(*instruction->getFunction())) writers.insert(instruction->getFunction());
    }
  }
}

class Assembler {
 public:
  Assembler(llvm::Module& module, Declarations& declarations)
      : declarations_(declarations), host_(module, declarations) {}

  launch::HostCode run(std::span<const GivenEntry> given) {
    find_kernels();
    choose_entries();
    for (GivenEntry entry : given) {
      if (entry.function == nullptr || entry.function->empty() || !stubs_.contains(entry.stub)) continue;
      entry.entry.kernels = kernels_named_by_[entry.stub];
      entries_.push_back(std::move(entry));
    }
    std::ranges::stable_sort(entries_, {}, [](const GivenEntry& any) { return any.entry.role; });
    if (entries_.empty()) return {};
    number_objects();
    for (GivenEntry& entry : entries_) code_.entries.push_back(completed(entry));
    for (llvm::GlobalObject* object : objects_) {
      if (auto* function = dyn_cast<llvm::Function>(object)) add_function(*function);
      if (auto* variable = dyn_cast<llvm::GlobalVariable>(object)) add_global(*variable);
    }
    for (const auto& [name, model] : host_.models()) code_.models[name] = ids_[model];
    for (size_t index = 0; index < kPrimitiveNames.size(); ++index)
      code_.functions[ids_[&host_.primitive(kPrimitiveNames[index])]].primitive = static_cast<launch::Primitive>(index);
    for (uint32_t kernel = 0; kernel < stubs_.size(); ++kernel)
      code_.functions[code_.kernels[kernel].function = ids_[stubs_[kernel]]].kernel = kernel;
    for (const GivenEntry& entry : entries_)
      declarations_.describe(*entry.function, code_.functions[ids_[entry.function]]);
    return std::move(code_);
  }

 private:
  void find_kernels() {
    for (llvm::Function& function : host_.module()) {
      std::optional<launch::KernelStub> stub = declarations_.kernel_of(function);
      if (!stub) continue;
      for (llvm::GlobalObject* user : host_.above(only(&function), Edges::kAll))
        kernels_named_by_[user].push_back(stubs_.size());
      stubs_.insert(&function);
      code_.kernels.push_back(std::move(*stub));
    }
  }

  /// Code that only hands a launcher's address to a library, as the registration of an extension does, is not followed.
  Nodes dispatchers() {
    Nodes found;
    for (llvm::GlobalObject* caller : host_.indirect_callers()) {
      launch::Function identity;
      declarations_.identify(*llvm::cast<llvm::Function>(caller), identity);
      if (identity.is_own || identity.name == "operator()") found.insert(caller);
    }
    return host_.above(found, Edges::kCalls);
  }

  void choose_entries() {
    const Nodes dispatching = dispatchers();
    Nodes launchers;
    Nodes callable;  // From outside the unit, as far as can be told.
    for (llvm::Function& function : host_.module()) {
      launch::Function identity;
      const bool leads_to_launch =
          kernels_named_by_.contains(&function) && (host_.is_launcher(&function) || dispatching.contains(&function));
      if (!leads_to_launch || stubs_.contains(&function) || !declarations_.identify(function, identity)) continue;
      launchers.insert(&function);
      if (identity.is_own || !function.isDiscardableIfUnused()) callable.insert(&function);
    }
    Nodes called;
    Nodes named;
    for (llvm::GlobalObject* function : callable) {
      called.insert_range(llvm::drop_begin(host_.below(only(function), Edges::kCalls)));
      named.insert_range(llvm::drop_begin(host_.below(only(function), Edges::kAll)));
    }
    Nodes outermost;
    for (llvm::GlobalObject* function : callable) {
      if (called.contains(function)) continue;
      outermost.insert(function);
      add_entry(function, named.contains(function) ? Entry::Role::kCallback : Entry::Role::kRoot);
    }
    Nodes inner = host_.below(outermost, Edges::kAll);
    inner.insert_range(callable);
    for (llvm::GlobalObject* function : inner) {
      if (launchers.contains(function) && !outermost.contains(function)) add_entry(function, Entry::Role::kInner);
    }
  }

  void add_entry(llvm::GlobalObject* function, Entry::Role role) {
    entries_.push_back(
        {llvm::cast<llvm::Function>(function), nullptr, {.role = role, .kernels = kernels_named_by_[function]}});
  }

  std::vector<llvm::Function*> initializers_of(const Nodes& used) {
    std::vector<llvm::Function*> found;
    for (llvm::Function* initializer : initializers_) {
      const auto is_used_variable = [&](llvm::GlobalObject* node) {
        const auto* variable = dyn_cast<llvm::GlobalVariable>(node);
        return variable != nullptr && variable->hasInitializer() && !variable->isConstant() && used.contains(node);
      };
      if (llvm::any_of(host_.named_by(initializer), is_used_variable)) found.push_back(initializer);
    }
    return found;
  }

  /// What `nodes` lead to, and what gives those variables their first values.
  Nodes with_initializers(Nodes nodes) {
    for (size_t known = 0; known != nodes.size();) {
      nodes = host_.below(std::move(nodes), Edges::kAll);
      known = nodes.size();
      nodes.insert_range(initializers_of(nodes));
    }
    return nodes;
  }

  void number_objects() {
    for (llvm::Function& function : host_.module()) {
      if (is_initializer(function)) initializers_.push_back(&function);
    }
    objects_ = stubs_;
    for (const GivenEntry& entry : entries_) objects_.insert(entry.function);
    objects_.insert_range(llvm::make_second_range(host_.models()));
    for (const std::string_view name : kPrimitiveNames) objects_.insert(&host_.primitive(name));
    std::vector<llvm::GlobalObject*> ordered(with_initializers(objects_).getArrayRef());
    std::ranges::stable_partition(ordered, llvm::IsaPred<llvm::Function>);
    objects_ = {ordered.begin(), ordered.end()};
    for (const auto [id, object] : llvm::enumerate(objects_)) ids_[object] = id;
  }

  Entry completed(GivenEntry& given) {
    Entry entry = std::move(given.entry);
    entry.function = ids_[given.function];
    const Nodes used = with_initializers(only(given.function));
    for (llvm::Function* initializer : initializers_) {
      if (used.contains(initializer)) entry.initializers.push_back(ids_[initializer]);
    }
    for (llvm::GlobalObject* node : used) {
      auto* variable = dyn_cast<llvm::GlobalVariable>(node);
      if (variable == nullptr || variable->isConstant() || variable->getName().contains("__warplint")) continue;
      const auto [writers, is_new] = writers_.try_emplace(variable);
      if (is_new) find_writers(*variable, writers->second);
      if (!llvm::all_of(writers->second, [&](llvm::GlobalObject* writer) { return used.contains(writer); }))
        entry.foreign_globals.push_back(ids_[variable]);
    }
    std::ranges::sort(entry.foreign_globals);
    return entry;
  }

  void add_function(llvm::Function& function) {
    launch::Function& made = code_.functions.emplace_back();
    declarations_.identify(function, made);
    made.argument_count = function.arg_size();
    if (function.empty()) return declarations_.describe(function, made);
    translate(function, host_, ids_, made);
  }

  void add_global(const llvm::GlobalVariable& variable) {
    const llvm::DataLayout& layout = variable.getDataLayout();
    launch::Global& made = code_.globals.emplace_back();
    made.name = variable.getName();
    made.size = variable.getValueType()->isSized() ? layout.getTypeAllocSize(variable.getValueType()) : 0;
    made.is_defined = variable.hasInitializer();
    if (made.is_defined) add_contents(*variable.getInitializer(), 0, layout, ids_, made.contents);
    // The host's stand-in for a constant of the device has no value.
    if (!variable.isConstant() || !made.is_defined || llvm::isa<llvm::UndefValue>(variable.getInitializer()))
      declarations_.describe(variable, made);
  }

  Declarations& declarations_;
  HostModule host_;
  launch::HostCode code_;
  Nodes stubs_;
  llvm::DenseMap<llvm::GlobalObject*, std::vector<uint32_t>> kernels_named_by_;
  std::vector<GivenEntry> entries_;
  std::vector<llvm::Function*> initializers_;
  llvm::DenseMap<llvm::GlobalObject*, Nodes> writers_;
  Nodes objects_;  ///< By id.
  ObjectIds ids_;
};

}  // namespace

launch::HostCode host_code_of(llvm::Module& module, Declarations& declarations, std::span<const GivenEntry> given) {
  return Assembler(module, declarations).run(given);
}

}  // namespace warplint::frontend::host
