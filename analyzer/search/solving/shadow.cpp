#include "analyzer/search/solving/shadow.h"

#include "analyzer/search/solving/term_arithmetic.h"
#include "analyzer/simulate/bits.h"
#include "analyzer/simulate/input_symbols.h"

namespace warplint::search {
namespace {

using kernel::Instruction;
using kernel::kNone;
using kernel::Op;
using kernel::Register;
using kernel::Space;
using kernel::Special;
using simulate::Glimpse;
using symbolic::constant;
using symbolic::kNoTerm;
using symbolic::Word;
using Operation = symbolic::Op;

/// The symbols of rounds stand for the later ones.
constexpr uint32_t kMostTimes = 8;
constexpr size_t kMostNewTerms = 200'000;
constexpr size_t kMostSymbols = 8192;

}  // namespace

Shadow::Shadow(Judge& judge, const Decisions& decisions, const Trial& trial, std::vector<Register> wanted,
               RoundSymbols* rounds)
    : inputs_(judge.inputs()),
      terms_(inputs_.symbols().terms()),
      subject_(judge.subject()),
      decisions_(decisions),
      scenario_(trial.scenario),
      program_(*trial.program),
      rounds_(rounds),
      unwritten_(inputs_, scenario_),
      most_terms_(terms_.size() + kMostNewTerms),
      warps_(trial.visits.size()) {
  const std::vector<Instruction>& code = subject_.kernel().code;
  for (kernel::Pc pc = 0; pc < code.size(); ++pc) {
    const Instruction& kept = program_.steps[pc].instruction;
    for (size_t index = 1; kept.op == Op::kStore && index < kept.inputs.size(); ++index) {
      if (kept.inputs[index] != kNone && code[pc].type.bits >= 32 && !code[pc].type.is_float())
        wanted.push_back(code[pc].inputs[index]);
    }
  }
  const std::vector<bool> needed = subject_.data().spread_backward(std::move(wanted), [](kernel::Pc) { return true; });
  for (const Instruction& instruction : code) {
    is_followed_.push_back(instruction.op == Op::kStore || std::ranges::any_of(instruction.results, [&](Register reg) {
                             return reg != kNone && needed[reg];
                           }));
  }
}

Shadow::Cell Shadow::cell_at(const Glimpse& glimpse, Register reg, unsigned lane) const {
  const auto& registers = warps_[glimpse.warp].registers;
  const auto found = registers.find(reg);
  return found == registers.end() || found->second.empty() ? Cell() : found->second[lane % found->second.size()];
}

Traced Shadow::read(const Glimpse& glimpse, Register reg, unsigned lane) const {
  const uint64_t value = glimpse.registers[reg][lane];
  const Cell cell = cell_at(glimpse, reg, lane);
  const unsigned width = std::min<unsigned>(cell.width, program_.registers[reg].bits);
  if (cell.width == 0 || simulate::low_bits(value ^ cell.value, width) != 0)
    return {constant(value, 64), glimpse.registers[reg].origin.is_empty()};
  return {cell.term != kNoTerm ? Word{cell.value, cell.term, cell.width} : constant(value, 64), cell.is_exact};
}

bool Shadow::is_common(const Glimpse& glimpse, std::span<const Register> registers) const {
  const auto& cells = warps_[glimpse.warp].registers;
  return std::ranges::all_of(registers, [&](Register reg) {
    if (reg == kNone) return true;
    const auto found = cells.find(reg);
    return glimpse.registers[reg].is_common(glimpse.active) && (found == cells.end() || found->second.size() <= 1);
  });
}

Shadow::Cell Shadow::cell_of(const Traced& traced, kernel::Type type) const {
  const Word word = type.is_signed() && traced.word.width < 32 && traced.word.width > 1
                        ? terms_.resize(traced.word, 32, true)
                        : traced.word;
  return {word.low(), word.term, word.width, traced.is_exact};
}

template <typename Make>
void Shadow::write(const Glimpse& glimpse, Register reg, bool is_same_in_all, const Make& make) {
  if (reg == kNone) return;
  std::array<Cell, kWarpSize> made;
  const unsigned first = first_lane(glimpse.active);
  bool agree = true;
  for (const unsigned lane : Lanes(glimpse.active)) {
    made[lane] = is_same_in_all && lane != first ? made[first] : make(lane);
    agree &= made[lane] == made[first];
  }
  Cells& cells = warps_[glimpse.warp].registers[reg];
  if (agree && (cells.empty() || (glimpse.registers.live() & ~glimpse.active) == 0))
    return cells.assign(1, made[first]);
  cells.resize(kWarpSize, cells.empty() ? Cell() : Cell(cells.front()));
  for (const unsigned lane : Lanes(glimpse.active)) cells[lane] = made[lane];
}

Traced Shadow::compute(const Glimpse& glimpse, unsigned lane) {
  const Instruction& instruction = glimpse.instruction;
  std::array<Word, 4> words;
  simulate::Operands values{};
  bool is_exact = true;
  bool has_terms = false;
  for (size_t index = 0; index < instruction.inputs.size(); ++index) {
    const Traced operand = read(glimpse, instruction.inputs[index], lane);
    words[index] = operand.word;
    values[index] = glimpse.registers[instruction.inputs[index]][lane];
    is_exact &= operand.is_exact;
    has_terms |= operand.word.term != kNoTerm;
  }
  const Word plain = constant(simulate::evaluate(instruction, values), 64);
  const uint32_t times = warps_[glimpse.warp].times[glimpse.pc];
  const std::optional<unsigned> step =
      rounds_ != nullptr && times == 0 ? decisions_.step_operand(glimpse.pc) : std::nullopt;
  if (!has_terms && !step) return {plain, is_exact};
  if (times >= kMostTimes || terms_.size() > most_terms_) return {plain, false};
  std::optional<Word> result = apply(terms_, instruction, std::span(words).first(instruction.inputs.size()));
  if (!result || simulate::low_bits(result->low() ^ plain.low(), result->width) != 0) return {plain, false};
  if (step) {
    const auto [entry, is_new] = rounds_->try_emplace(subject_.control().loop_of(glimpse.pc));
    if (is_new) entry->second = inputs_.symbols().add_unknown({.name = "rounds", .initial = 0});
    const Word rounds = terms_.resize(terms_.word_of(entry->second, 0), result->width);
    result = terms_.apply(Operation::kAdd, *result,
                          terms_.apply(Operation::kMultiply, rounds, terms_.resize(words[*step], result->width)));
  }
  return {*result, is_exact};
}

std::pair<uint64_t, uint32_t> Shadow::place_of(const Glimpse& glimpse, unsigned lane, size_t element) const {
  const Instruction& access = glimpse.instruction;
  uint64_t address = glimpse.registers[access.inputs.front()][lane] + access.offset + (element * access.type.bits / 8);
  const Space space = access.space == Space::kGeneric ? simulate::space_of(address) : access.space;
  if (space != Space::kGlobal) address = simulate::window_of(space) | simulate::low_bits(address, 32);
  return {address, space == Space::kLocal ? (glimpse.warp * kWarpSize) + lane : 0};
}

std::optional<Word> Shadow::load_parameter(uint64_t address, uint32_t size, bool is_pointer) {
  simulate::InputSymbols& symbols = inputs_.symbols();
  if (const std::optional<Word> passed = inputs_.from_host(scenario_, address, size))
    return symbols.evaluate(*passed, scenario_);
  const InputId id = inputs_.parameter_at(simulate::low_bits(address, 32), size, is_pointer);
  const uint32_t skipped = simulate::low_bits(address, 32) - inputs_[id].position;
  const uint32_t taken = std::min(size, inputs_[id].size - skipped);
  std::optional<Word> field = inputs_.from_host(scenario_, address - skipped, inputs_[id].size);
  field = field ? symbols.evaluate(*field, scenario_) : symbols.word_of(id, scenario_);
  if (!field) return std::nullopt;
  const Word first = terms_.extract(*field, 8 * skipped, 8 * taken);
  if (taken == size) return first;
  const std::optional<Word> rest = load_parameter(address + taken, size - taken, false);
  return rest ? std::optional(terms_.concat(first, *rest)) : std::nullopt;
}

Shadow::Cell Shadow::load(const Glimpse& glimpse, unsigned lane, size_t element) {
  const Instruction& access = glimpse.instruction;
  const simulate::Step& step = program_.steps[glimpse.pc];
  const auto place = place_of(glimpse, lane, element);
  const uint64_t address = place.first;
  const uint32_t size = access.type.bits / 8;
  const bool is_pointer = (step.pointer_results >> element & 1) != 0;
  const Traced base = read(glimpse, access.inputs.front(), lane);
  const bool is_at_fixed_place = base.is_exact && base.word.term == kNoTerm;
  if (simulate::space_of(address) == Space::kParameter) {
    const std::optional<Word> word = load_parameter(address, size, is_pointer);
    return word ? cell_of({*word, is_at_fixed_place}, access.type) : Cell();
  }
  if (simulate::space_of(address) != Space::kGlobal) {
    if (memory_.empty()) return {};
    const auto stored = memory_.find(place);
    Cell cell = stored != memory_.end() ? stored->second : Cell();
    cell.is_exact &= is_at_fixed_place;
    return cell;
  }
  const uint64_t region = address >> kernel::kRegionShift;
  if (const std::optional<Word> known =
          inputs_.is_written(scenario_, region) ? std::nullopt : inputs_.from_host(scenario_, address, size))
    return cell_of({inputs_.symbols().evaluate(*known, scenario_), is_at_fixed_place}, access.type);
  // One entry of a table of offsets cannot change alone.
  const simulate::Value value = unwritten_.read(address, size, {is_pointer, (step.packed_results >> element & 1) != 0});
  if (!value.origin.has(simulate::Origin::Mark::kData))
    return cell_of({constant(value.bits, 8 * size), is_at_fixed_place}, access.type);
  if (is_pointer || step.polls || terms_.symbols().size() > kMostSymbols ||
      inputs_.holds_offsets(inputs_.table(region, scenario_)))
    return {};
  return cell_of({inputs_.symbols().element_at(address, size, value.bits)}, access.type);
}

Shadow::Cell Shadow::special(const Glimpse& glimpse) {
  const auto [special, axis] = std::get<kernel::SpecialRead>(glimpse.instruction.detail);
  simulate::InputSymbols& symbols = inputs_.symbols();
  const auto word_of = [&](Input::Kind kind) {
    return terms_.resize(*symbols.word_of(inputs_.launch(kind, axis), scenario_), 32);
  };
  const auto in_blocks = [&](const Word& clusters) {
    return terms_.apply(Operation::kMultiply, clusters, constant(scenario_.cluster[axis], 32));
  };
  const auto count = [&] {
    if (const std::optional<Word> grid = inputs_.host_grid(scenario_, axis)) return *grid;
    const Word least = terms_.apply(Operation::kAdd, word_of(Input::Kind::kClusterIndex), constant(1, 32));
    return terms_.select(terms_.compare(Operation::kLess, word_of(Input::Kind::kGridSize), least), least,
                         word_of(Input::Kind::kGridSize));
  };
  const uint32_t rank = glimpse.warp / (warps_.size() / volume(scenario_.cluster));
  switch (special) {
    case Special::kBlockIndex:
      return cell_of({terms_.apply(Operation::kAdd, in_blocks(word_of(Input::Kind::kClusterIndex)),
                                   constant(coordinates(rank, scenario_.cluster)[axis], 32))},
                     {});
    case Special::kClusterIndex:
      return cell_of({word_of(Input::Kind::kClusterIndex)}, {});
    case Special::kGridSize:
      return cell_of({in_blocks(count())}, {});
    case Special::kClusterCount:
      return cell_of({count()}, {});
    case Special::kBlockSize:
      if (!scenario_.host) return {};
      return cell_of(
          {terms_.resize(symbols.evaluate(inputs_.host().launch(*scenario_.host).block[axis], scenario_), 32)}, {});
    default:
      return {};
  }
}

/// The result of a shuffle, a vote or a reduction is taken to be the first lane's operand. If its value then differs,
/// the term is dropped.
Shadow::Cell Shadow::exchanged(const Glimpse& glimpse, unsigned lane) const {
  const Instruction& instruction = glimpse.instruction;
  const Register source = instruction.input(kernel::Role::kValue);
  const unsigned first = first_lane(glimpse.active);
  const bool is_shuffle = instruction.sync == kernel::SyncOp::kShuffle;
  const bool is_broadcast = is_shuffle && instruction.mode == kernel::Mode::kIndexed &&
                            glimpse.registers[instruction.input(kernel::Role::kLane)][lane] == first;
  Cell cell = cell_at(glimpse, source, first);
  if (cell.term == kNoTerm) return {};
  cell.is_exact &=
      is_broadcast || ((is_shuffle || instruction.sync == kernel::SyncOp::kVote) && is_common(glimpse, {&source, 1}));
  return cell;
}

void Shadow::store(const Glimpse& glimpse) {
  const Instruction& access = glimpse.instruction;
  for (size_t index = 1; index < access.inputs.size(); ++index) {
    // A stale term does no harm, since it counts only where it has the value that is read.
    const auto cells = warps_[glimpse.warp].registers.find(access.inputs[index]);
    if (cells == warps_[glimpse.warp].registers.end() ||
        std::ranges::count(cells->second, kNoTerm, &Cell::term) == std::ssize(cells->second))
      continue;
    for (const unsigned lane : Lanes(glimpse.active)) {
      Traced value = read(glimpse, access.inputs[index], lane);
      value.word = terms_.resize(value.word, access.type.bits);
      memory_[place_of(glimpse, lane, index - 1)] = cell_of(value, {});
    }
  }
}

void Shadow::follow(const Glimpse& glimpse) {
  if (!is_followed_[glimpse.pc] || glimpse.active == 0) return;
  const Instruction& instruction = glimpse.instruction;
  uint32_t& times = warps_[glimpse.warp].times[glimpse.pc];
  if (instruction.op == Op::kStore && times++ < kMostTimes) store(glimpse);
  if (instruction.op == Op::kStore) return;
  const bool is_same_in_all = is_common(glimpse, instruction.inputs);
  const bool passes_on =
      instruction.op == Op::kSync && instruction.mode != kernel::Mode::kBallot && instruction.has(kernel::Role::kValue);
  // A result may be the register that holds the address.
  std::vector<std::array<Cell, kWarpSize>> loaded(
      instruction.op == Op::kLoad && times < kMostTimes ? instruction.results.size() : 0);
  for (size_t index = 0; index < loaded.size(); ++index) {
    for (const unsigned lane : Lanes(instruction.results[index] != kNone ? glimpse.active : 0)) {
      const bool repeats = lane != first_lane(glimpse.active) &&
                           place_of(glimpse, lane, index) == place_of(glimpse, first_lane(glimpse.active), index);
      loaded[index][lane] = repeats ? loaded[index][first_lane(glimpse.active)] : load(glimpse, lane, index);
    }
  }
  for (size_t index = 0; index < instruction.results.size(); ++index) {
    write(glimpse, instruction.results[index], is_same_in_all && loaded.empty(), [&](unsigned lane) {
      if (is_arithmetic(instruction.op))
        return cell_of(compute(glimpse, lane), instruction.op == Op::kConvert ? instruction.type : kernel::Type());
      if (!loaded.empty()) return loaded[index][lane];
      if (instruction.op == Op::kSpecial) return special(glimpse);
      return passes_on && index == 0 ? exchanged(glimpse, lane) : Cell();
    });
  }
  ++times;
}

}  // namespace warplint::search
