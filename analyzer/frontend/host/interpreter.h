#pragma once

#include <functional>
#include <optional>
#include <span>

#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>

#include "analyzer/frontend/host/memory.h"

namespace warplint::frontend::host {

/// Runs host code as far as it is constant: both arms of a branch that it cannot decide, and loops to a fixed point.
/// Launches and tensor maps are mostly set up through helpers, which is why matching one function does not do.
class Interpreter {
 public:
  /// A call that is about to be made. An argument of class type is given by its address.
  struct Call {
    const clang::CallExpr& expression;
    const clang::FunctionDecl* callee;
    std::span<const Value> arguments;
  };

  struct Hooks {
    /// Returns whether it has dealt with the call.
    std::function<bool(const Call&, Interpreter&)> intercept;
    /// Functions that are entered whatever their callers have cost.
    std::function<bool(const clang::FunctionDecl&)> is_essential;
  };

  Interpreter(clang::Sema& sema, Hooks hooks);

  /// Calls a function with unknown arguments. Returns the address of its result, or of the object that it constructs.
  Value run(const clang::FunctionDecl& function);

  /// For a glvalue, its address. For a temporary of class type, the address of where it was built: `place`, if given.
  Value evaluate(const clang::Expr* expression, std::optional<Value> place = std::nullopt);

  /// The value of an integer constant, such as a static member that nothing has used yet.
  Value value_of(const clang::VarDecl& constant);

  Memory& memory() { return memory_; }
  int64_t size_of(clang::QualType type) const;
  Value field(const Value& object, const clang::FieldDecl& member) const;

 private:
  /// Where the paths that `break`, `continue` or `return` meet.
  struct Exit {
    ObjectId first_dead = 0;
    Memory memory = Memory::unreachable();
  };

  struct Frame {
    const clang::FunctionDecl* function = nullptr;
    Frame* caller = nullptr;
    Value self;
    Value result;
    Exit returns;
    Exit* breaks = nullptr;
    Exit* continues = nullptr;
    llvm::DenseMap<const clang::ValueDecl*, Value> places = decltype(places)();
  };

  Value new_object() { return Value::address(next_object_++); }
  void initialize(const Value& place, clang::QualType type, const clang::Expr* value);
  Value either(const clang::Expr* condition, llvm::function_ref<Value()> if_true, llvm::function_ref<Value()> if_false);
  Value give_up_on(const clang::Stmt& node);

  // statements.cpp
  void execute(const clang::Stmt* statement);
  void declare(const clang::VarDecl& variable);
  void jump(Exit* exit);
  void leave_loop_unless(const clang::Expr* condition);
  void loop(const clang::Expr* condition, llvm::function_ref<void()> body, const clang::Expr* step);
  void choose(const clang::SwitchStmt& choice);
  Value call(const clang::CallExpr& expression, const Value& place);
  std::optional<Value> call_builtin(const clang::FunctionDecl& callee, std::span<const Value> arguments);
  void construct(const clang::CXXConstructExpr& construction, const Value& place);
  void invoke(const clang::FunctionDecl* callee, const Value& self, std::span<const Value> arguments,
              const Value& result);
  const clang::FunctionDecl* definition_to_enter(const clang::FunctionDecl* callee);
  void bind_captures(const clang::CXXRecordDecl& closure);
  void initialize_members(const clang::CXXConstructorDecl& constructor);
  void pass_to_unknown_code(const Value& argument, clang::QualType type, bool writes_deep);

  // expressions.cpp
  Value build(const clang::Expr& expression, const Value& place);
  void fill(const Value& place, clang::QualType type, llvm::ArrayRef<clang::Expr*> values);
  Value named(const clang::ValueDecl& declaration);
  Value convert(const clang::CastExpr& cast);
  Value unary(const clang::UnaryOperator& operation);
  Value binary(const clang::BinaryOperator& operation);
  Value combine(clang::BinaryOperatorKind operation, const Value& left, const Value& right, clang::QualType type);
  Value fit(const Value& value, clang::QualType type) const;
  Value base(const Value& object, const clang::CXXRecordDecl& derived, clang::QualType base_type) const;

  clang::Sema& sema_;
  const clang::ASTContext& context_;
  Hooks hooks_;
  Memory memory_;
  Frame* frame_ = nullptr;
  ObjectId next_object_ = 1;
  unsigned depth_ = 0;
  uint64_t steps_ = 0;
  uint64_t step_limit_ = 0;  ///< Past it, helpers are not entered and loops are not unrolled.
};

}  // namespace warplint::frontend::host
