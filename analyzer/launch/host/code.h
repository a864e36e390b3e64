// The host side of a unit, in the form that warplint interprets. The front end makes it from LLVM's IR.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/kernel/kernel.h"
#include "analyzer/model/layout.h"
#include "analyzer/model/source.h"
#include "analyzer/symbolic/terms.h"

namespace warplint::launch {

using kernel::kNone;
using symbolic::Word;
using Slot = uint32_t;  ///< A value of a function. A struct takes one for each scalar.
using FunctionId = uint32_t;

/// Each object has a region of addresses to itself, which is the same for the host and the kernel. Functions are
/// numbered from 0, and globals after them.
using ObjectId = uint32_t;
constexpr uint64_t kFirstHostRegion = 0x20000;
constexpr ObjectId kFirstOutsideObject = 0x100000;
constexpr ObjectId kFirstLocalObject = 0x200000;
constexpr ObjectId kObjectCount = 0x400000;

constexpr uint64_t address_of(ObjectId object) { return kernel::region_base(kFirstHostRegion + object); }
/// kNone for a number that is no address.
constexpr ObjectId object_at(uint64_t address) {
  const uint64_t object = (address >> kernel::kRegionShift) - kFirstHostRegion;
  return object < kObjectCount ? static_cast<ObjectId>(object) : kNone;
}
constexpr int64_t offset_of(uint64_t address) { return static_cast<int64_t>(address - address_of(object_at(address))); }

struct Operation {
  enum class Kind : uint8_t {
    kCompute,
    kResize,
    kInvent,    ///< A result that is not modelled.
    kAllocate,  ///< inputs: bytes, which last until the function returns.
    kLoad,      ///< inputs: address.
    kStore,     ///< inputs: address, value.
    kCall,
    kJump,
    kBranch,  ///< inputs: truth.
    kChoose,  ///< inputs: a truth that a selection rests on.
    kReturn,  ///< inputs: the first slot of the result.
    kAbort,
    kLeave,  ///< This function launches nothing more.
    kEnterLoop,
    kRepeatLoop,
  };

  Kind kind = Kind::kCompute;
  symbolic::Op op = symbolic::Op::kAdd;
  uint8_t width = 0;
  bool is_pointer = false;  ///< Of a load or an invention.
  bool is_in_loop = false;
  bool leaves_if = false;  ///< The truth for which a branch leaves its loop.
  Slot result = kNone;
  std::array<Slot, 3> inputs{};       ///< Slot 0 holds 0.
  std::array<uint32_t, 2> targets{};  ///< Of a jump the first; of a branch, by its truth.
  uint32_t index = kNone;  ///< Of the call, or of the loop that it enters, repeats or may leave; the slots returned.
};

struct Scalar {
  uint32_t offset = 0;
  uint8_t width = 64;
  bool is_pointer = false;
};

struct Call {
  Slot callee = 0;
  std::vector<Slot> arguments;
  std::vector<Scalar> results;
  uint32_t returned_bytes = 0;  ///< Those that the callee writes through its first argument.
  bool launch_follows = false;  ///< In the calling function.
  SourcePlace place;
};

struct Loop {
  std::vector<Slot> carried;  ///< The integers that one round hands to the next.
  SourcePlace place;
};

/// A parameter as the source has it, and the slots that the ABI passes it in.
struct Parameter {
  std::string name;
  std::shared_ptr<const TypeLayout> type;
  Slot first_slot = 0;
  std::vector<Scalar> scalars;
  bool is_in_memory = false;  ///< Its one slot has its address.
};

/// What the models of libraries are built from. frontend/host/core_models.h declares each.
enum class Primitive : uint8_t {
  kCopy,
  kFill,
  kAllocate,
  kAllocateOnDevice,
  kIsKnown,
  kVaries,
  kProperty,
  kPointerProperty,
  kTarget,
  kKernelLimit,
  kFunctionNamed,
  kStandInKernel,
  kEncodeTensorMap,
  kLaunch,
  kOrder,
};

struct Function {
  std::string name;  ///< Without scope and arguments.
  SourcePlace place;
  bool is_own = false;  ///< The project wrote it.

  std::vector<Operation> code;  ///< Empty if the unit does not define it.
  std::vector<Word> slots;      ///< As they are on entry. The arguments follow slot 0.
  uint32_t argument_count = 0;
  std::vector<Call> calls;
  std::vector<Loop> loops;

  std::optional<Primitive> primitive;
  uint32_t kernel = kNone;  ///< If it is the stub of one.
  /// Only for an entry, and for a function without code.
  std::vector<Parameter> parameters;
  std::shared_ptr<const TypeLayout> result;
  bool succeeds = false;  ///< It returns a status, whose 0 is success.
  bool is_constant_method = false;
};

struct Global {
  std::string name;
  uint64_t size = 0;
  std::vector<std::pair<uint64_t, Word>> contents;  ///< By offset. The rest is 0.
  std::shared_ptr<const TypeLayout> type;
  bool is_defined = true;
  std::string device_symbol;  ///< Of the variable on the device that it stands for.
};

struct KernelStub {
  std::string name;
  std::string symbol;
  FunctionId function = 0;
  std::vector<Variable> parameters;
};

/// A function that interpretation may start from.
struct Entry {
  /// In the order in which they are tried.
  enum class Role : uint8_t {
    kRoot,         ///< Nothing in the unit calls it.
    kCallback,     ///< Its address is taken. It counts if no root gets there.
    kInner,        ///< It counts if its callers were not followed to a kernel that it launches.
    kStandIn,      ///< It launches a kernel that the unit does not, as the kernel's library would.
    kConstructor,  ///< It makes a part of a kernel's parameter that holds a tensor map.
  };

  FunctionId function = 0;
  Role role = Role::kRoot;
  std::vector<uint32_t> kernels;          ///< Those that it names, itself or through others.
  std::vector<FunctionId> initializers;   ///< Of the globals that it may use.
  std::vector<ObjectId> foreign_globals;  ///< Those that other functions write.
  uint32_t parameter = 0;                 ///< Of a constructor: where its object lies among the kernel's parameters,
  uint32_t object_offset = 0;
  uint32_t map_offset = 0;  ///< and where the map lies in the object.
};

struct HostCode {
  std::vector<Function> functions;
  std::vector<Global> globals;
  std::vector<KernelStub> kernels;
  std::vector<Entry> entries;
  std::map<std::string, FunctionId, std::less<>> models;  ///< By the name of the function that each stands for.
};

}  // namespace warplint::launch
