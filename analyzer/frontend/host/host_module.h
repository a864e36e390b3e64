// The host side's LLVM module, with the models in the place of what they replace.
#pragma once

#include <map>
#include <optional>

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>

#include "analyzer/launch/host/code.h"

namespace warplint::frontend::host {

/// What the syntax tree says of the module's functions and variables.
class Declarations {
 public:
  virtual ~Declarations() = default;

  /// With its namespaces and classes, but without inline namespaces and template arguments.
  virtual std::string qualified_name(const llvm::Function& function) = 0;
  /// Fills `name`, `place` and `is_own`. Returns false for a function that the compiler has made.
  virtual bool identify(const llvm::Function& function, launch::Function& into) = 0;
  /// Fills what follows from the signature.
  virtual void describe(const llvm::Function& function, launch::Function& into) = 0;
  virtual void describe(const llvm::GlobalVariable& variable, launch::Global& into) = 0;
  /// Nothing for a function that is not the stub of one of the unit's kernels.
  virtual std::optional<launch::KernelStub> kernel_of(const llvm::Function& function) = 0;
};

/// The scalars that a value of an LLVM type is made of. A vector is one.
std::vector<launch::Scalar> scalars_of(llvm::Type& type, const llvm::DataLayout& layout, uint32_t offset = 0);

/// Null for a call through a pointer.
llvm::Function* callee_of(const llvm::CallBase& call);

/// The functions and variables of a module, and which of them names which.
class HostModule {
 public:
  using Nodes = llvm::SetVector<llvm::GlobalObject*>;
  enum class Edges : uint8_t { kCalls, kAll };

  HostModule(llvm::Module& module, Declarations& declarations);

  llvm::Module& module() const { return module_; }
  const std::map<std::string, llvm::Function*>& models() const { return models_; }
  /// Declares it if the module does not.
  llvm::Function& primitive(std::string_view name) const;

  /// `nodes`, and all that they lead to, the nearest first.
  Nodes below(Nodes nodes, Edges edges) const { return spread(std::move(nodes), edges, successors_); }
  /// `nodes`, and all that lead to them.
  Nodes above(Nodes nodes, Edges edges) const { return spread(std::move(nodes), edges, predecessors_); }
  Nodes named_by(llvm::GlobalObject* node) const;
  const Nodes& indirect_callers() const { return indirect_callers_; }

  /// The blocks from which every way ends the program or throws, with no launch ahead of that.
  const llvm::DenseSet<const llvm::BasicBlock*>& aborting_blocks(const llvm::Function& function);
  /// It errs towards yes.
  bool may_launch(const llvm::Instruction& instruction) const;
  bool is_launcher(llvm::Function* function) const { return launchers_.contains(function); }

 private:
  struct Edge {
    llvm::GlobalObject* other = nullptr;
    bool is_call = false;
  };
  using Graph = llvm::DenseMap<llvm::GlobalObject*, std::vector<Edge>>;

  static Nodes spread(Nodes nodes, Edges edges, const Graph& graph);
  void install_models(Declarations& declarations);
  void connect(llvm::GlobalObject& from, llvm::Value* named, bool is_call);
  bool never_returns(const llvm::Instruction& instruction);

  llvm::Module& module_;
  std::map<std::string, llvm::Function*> models_;
  Graph successors_;
  Graph predecessors_;
  Nodes indirect_callers_;
  Nodes launchers_;
  Nodes possible_launchers_;
  std::map<const llvm::Function*, llvm::DenseSet<const llvm::BasicBlock*>> aborting_;
};

}  // namespace warplint::frontend::host
