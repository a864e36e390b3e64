#include "analyzer/launch/host/interpreter.h"

#include "analyzer/launch/host/calls.h"
#include "analyzer/model/text.h"

namespace warplint::launch {
namespace {

using symbolic::constant;
using symbolic::Op;
using Kind = Operation::Kind;
using Source = symbolic::Symbol::Source;

constexpr size_t kMostDepth = 256;
/// A loop is left once it has taken this many steps, and this many rounds.
constexpr uint64_t kStepsOfLoop = 40'000;
constexpr uint32_t kFewestRounds = 4;
/// A loop over groups or experts has few rounds that are each long, so it gets more steps.
constexpr uint64_t kStepsOfShortLoop = 400'000;
constexpr uint32_t kMostRoundsOfShortLoop = 256;
constexpr uint32_t kFewestRoundsOfLaunches = 34;
/// More cells than this are an array, and no struct.
constexpr size_t kMostCellsOfStruct = 32;

class Interpreter {
 public:
  Interpreter(World& world, uint32_t entry, const symbolic::Assignment& values)
      : run_(world, entry, values), terms_(world.terms), entry_(entry) {}

  Path run() {
    const Function& root = run_.code.functions[run_.entry.function];
    try {
      for (const FunctionId initializer : run_.entry.initializers) start(initializer, {}, true);
      run_.frames.push_back({&root});
      const std::vector<Word> arguments = arguments_of(root);
      run_.frames.pop_back();
      const bool constructs = run_.entry.role == Entry::Role::kConstructor;
      start(run_.entry.function, arguments, constructs);
      if (constructs) run_.path.constructed = run_.find(object_at(arguments.front().low()))->contents;
    } catch (const EndOfRun&) {  // NOLINT(bugprone-empty-catch): the path has all there is to say.
    }
    return std::move(run_.path);
  }

 private:
  struct Rounds {
    uint32_t count = 0;
    uint64_t counted_steps_at_entry = 0;
    uint64_t steps_at_round = 0;
    size_t launches_at_entry = 0;
    bool is_cut = false;
  };

  std::vector<Word> arguments_of(const Function& root) {
    const bool is_called_so = run_.entry.role <= Entry::Role::kCallback;
    std::vector<Word> arguments(root.argument_count);
    for (const Parameter& parameter : root.parameters) {
      const ObjectId object = run_.world.outside.object(mixed(mixed(entry_, parameter.first_slot), 0), [&] {
        return Outside::Object{parameter.name, parameter.type, is_called_so ? Source::kArgument : Source::kInvented};
      });
      if (parameter.is_in_memory) arguments[parameter.first_slot - 1] = constant(address_of(object), 64);
      for (size_t i = 0; i < parameter.scalars.size(); ++i)
        arguments[parameter.first_slot - 1 + i] = run_.read_outside(object, parameter.scalars[i]);
    }
    return arguments;
  }

  void start(FunctionId function, std::span<const Word> arguments, bool launch_follows) {
    execute(function, {.context = mixed(entry_, function), .launch_follows = launch_follows}, arguments);
  }

  /// Leaves the results in `results_`.
  void execute(FunctionId id, Frame frame, std::span<const Word> arguments) {
    const Function& function = *(frame.function = &run_.code.functions[id]);
    if (run_.frames.size() == kMostDepth) run_.lose(cat("its calls are nested ", kMostDepth, " deep"));
    if (!function.parameters.empty() || function.is_own) run_.path.entered.insert(id);
    run_.frames.push_back(frame);
    run_.spend(function.slots.size() / 8);
    std::vector<Word> slots = function.slots;
    for (size_t i = 0; i < std::min<size_t>(arguments.size(), function.argument_count); ++i)
      slots[i + 1] = terms_.resize(arguments[i], slots[i + 1].width);
    const size_t stack_height = run_.stack_height();
    follow(function, slots);
    run_.release_stack(stack_height);
    run_.frames.pop_back();
  }

  void follow(const Function& function, std::vector<Word>& slots) {
    std::vector<Rounds> loops(function.loops.size());
    for (uint32_t next = 0;;) {
      const uint32_t pc = next++;
      const Operation& operation = function.code[pc];
      const Word& first = slots[operation.inputs[0]];
      const Word& second = slots[operation.inputs[1]];
      ++run_.path.steps;
      switch (operation.kind) {
        case Kind::kCompute:
          slots[operation.result] = compute(operation, pc, first, second, slots[operation.inputs[2]]);
          break;
        case Kind::kResize:
          slots[operation.result] = terms_.resize(first, operation.width, operation.op == Op::kSignExtend);
          break;
        case Kind::kInvent:
          slots[operation.result] =
              run_.invent(mixed(run_.frames.back().context, pc), cat("a value in ", function.name),
                          {0, operation.width, operation.is_pointer});
          break;
        case Kind::kAllocate:
          slots[operation.result] =
              constant(run_.allocate(Object::Kind::kStack,
                                     first.term == symbolic::kNoTerm ? first.low() : Contents::kLargestSize),
                       64);
          break;
        case Kind::kLoad:
          slots[operation.result] = run_.load(first, operation.width, operation.is_pointer);
          break;
        case Kind::kStore:
          run_.store(first, second);
          break;
        case Kind::kCall:
          call(operation, function.calls[operation.index], slots);
          break;
        case Kind::kJump:
          next = operation.targets[0];
          break;
        case Kind::kBranch: {
          const bool is_forced = operation.index != kNone && loops[operation.index].is_cut;
          const bool is_first_round = operation.index != kNone && loops[operation.index].count == 0;
          next = operation
                     .targets[(is_forced ? operation.leaves_if : branch(function, pc, first, is_first_round)) ? 1 : 0];
          break;
        }
        case Kind::kChoose:
          run_.decide(first, pc, Condition::Kind::kChoice, operation.is_in_loop);
          break;
        case Kind::kReturn:
          results_.assign(&first, &first + operation.index);
          return;
        case Kind::kLeave:
          if (run_.frames.back().launch_follows) break;
          [[fallthrough]];
        case Kind::kAbort:
          run_.path.is_aborted = true;
          throw EndOfRun();
        case Kind::kEnterLoop:
          loops[operation.index] = {0, counted_steps(), run_.path.steps, run_.path.launches.size()};
          break;
        case Kind::kRepeatLoop:
          repeat(function.loops[operation.index], loops[operation.index], slots);
          break;
      }
    }
  }

  Word compute(const Operation& operation, uint32_t pc, const Word& a, const Word& b, const Word& c) {
    if (operation.op == Op::kExtract) return terms_.extract(a, b.low(), operation.width);
    if (symbolic::divides(operation.op) &&
        !run_.decide(terms_.is_nonzero(b), pc, b.value != 0 ? Condition::Kind::kCheck : Condition::Kind::kRefusal))
      throw EndOfRun();
    return terms_.apply(operation.op, operation.width, a, b, c);
  }

  bool branch(const Function& function, uint32_t pc, const Word& truth, bool is_first_round) {
    const Operation& operation = function.code[pc];
    const auto aborts = [&](bool way) { return function.code[operation.targets[way ? 1 : 0]].kind == Kind::kAbort; };
    const Condition::Kind kind = aborts(truth.value != 0)   ? Condition::Kind::kRefusal
                                 : aborts(truth.value == 0) ? Condition::Kind::kCheck
                                                            : Condition::Kind::kChoice;
    // A loop that is left at once is a way of its own, since every other run also leaves it somewhere.
    return run_.decide(truth, is_first_round ? ~uint64_t{pc} : pc, kind, operation.is_in_loop);
  }

  void call(const Operation& operation, const Call& call, std::vector<Word>& slots) {
    run_.frames.back().call = &call;
    run_.spend(call.arguments.size());
    const Frame& caller = run_.frames.back();
    const Frame frame{.context = mixed(caller.context, operation.index + 1),
                      .launch_follows = caller.launch_follows || call.launch_follows,
                      .is_in_loop = caller.is_in_loop || operation.is_in_loop};
    std::vector<Word> arguments;
    arguments.reserve(call.arguments.size());
    for (const Slot slot : call.arguments) arguments.push_back(slots[slot]);
    const uint64_t address = slots[call.callee].low();
    const ObjectId id = object_at(address);
    const Function* callee = id < run_.code.functions.size() ? &run_.code.functions[id] : nullptr;
    run_.pin(slots[call.callee], callee != nullptr ? Condition::Kind::kLookup
                                 : address == 0    ? Condition::Kind::kRefusal
                                                   : Condition::Kind::kPin);
    if (address == 0) throw EndOfRun();
    if (callee != nullptr && !callee->code.empty()) {
      execute(id, frame, arguments);
    } else {
      run_.frames.push_back({caller.function, &call, frame.context, frame.launch_follows, frame.is_in_loop});
      if (callee != nullptr && callee->primitive) {
        arguments.resize(std::max<size_t>(arguments.size(), callee->argument_count));
        results_ = {call_primitive(run_, *callee->primitive, arguments)};
      } else {
        results_ = call_unknown(run_, callee, address, call, arguments);
      }
      run_.frames.pop_back();
    }
    for (size_t i = 0; i < call.results.size(); ++i)
      slots[operation.result + i] = terms_.resize(i < results_.size() ? results_[i] : Word{}, call.results[i].width);
  }

  /// Without those of loops that were cut, which must not make the loops around them look long.
  uint64_t counted_steps() const { return run_.path.steps - steps_of_cut_loops_; }

  void repeat(const Loop& loop, Rounds& rounds, std::vector<Word>& slots) {
    run_.spend(0);
    const auto where = [&] { return short_text(loop.place); };
    const uint64_t round_start = std::exchange(rounds.steps_at_round, run_.path.steps);
    ++rounds.count;
    if (rounds.is_cut && rounds.count > kFewestRounds) run_.lose(cat("the loop at ", where(), " does not end"));
    if (rounds.is_cut) return;
    const uint64_t spent = counted_steps() - rounds.counted_steps_at_entry;
    const bool launches = run_.path.launches.size() > rounds.launches_at_entry;
    if (rounds.count < (launches ? kFewestRoundsOfLaunches : kFewestRounds) ||
        (spent < (rounds.count <= kMostRoundsOfShortLoop ? kStepsOfShortLoop : kStepsOfLoop) && !launches &&
         !cut_loops_.contains(&loop)))
      return;
    rounds = {.is_cut = true};
    cut_loops_.insert(&loop);
    steps_of_cut_loops_ += spent;
    if (launches) return;
    run_.path.unchecked.record(Approximation::kHostCode,
                               cat("the long loop at ", where(), " ends, and leaves any values"), loop.place);
    forget_results(loop, round_start, slots, cat("result of the loop at ", where()));
  }

  void forget_results(const Loop& loop, uint64_t round_start, std::vector<Word>& slots, const std::string& name) {
    const uint64_t key = mixed(run_.frames.back().context, loop.place.line);
    for (const Slot slot : loop.carried)
      slots[slot] = run_.invent(mixed(key, slot), name, {0, slots[slot].width}, slots[slot].low());
    uint64_t count = 0;
    for (const ObjectId id : run_.written_since(round_start)) {
      Object& object = *run_.find(id);
      const uint64_t own_key = mixed(~key, ++count);
      if (object.kind != Object::Kind::kStack || object.contents.cells().size() > kMostCellsOfStruct) {
        run_.forget(object, 0, object.size, run_.world.outside.object(own_key, [&] {
          return Outside::Object{.name = name, .is_pointee = true};
        }));
        continue;
      }
      for (Cell cell : std::vector(object.contents.cells())) {
        if (cell.kind != Cell::Kind::kWord || cell.word.width > 64 || object_at(cell.word.low()) != kNone) continue;
        cell.word = run_.invent(mixed(own_key, cell.start), name, {0, cell.word.width}, cell.word.low());
        object.contents.write(cell);
      }
    }
  }

  Run run_;
  symbolic::Terms& terms_;
  uint32_t entry_;
  std::vector<Word> results_;
  std::set<const Loop*> cut_loops_;
  uint64_t steps_of_cut_loops_ = 0;
};

}  // namespace

Path interpret(World& world, uint32_t entry, const symbolic::Assignment& values) {
  return Interpreter(world, entry, values).run();
}

}  // namespace warplint::launch
