#include "analyzer/launch/host/calls.h"
#include "analyzer/model/text.h"

namespace warplint::launch {
namespace {

using Source = symbolic::Symbol::Source;

/// What tells a call from others, so that asking the same again gets the same answer.
struct Question {
  uint64_t key = 0;
  std::vector<std::string> arguments;
  /// It gets a struct, so that its answer has to agree with other inputs in a way that is not known.
  bool has_hidden_inputs = false;
};

Question question_of(Run& run, uint64_t callee, std::span<const Word> arguments) {
  Question question{callee};
  for (const Word& argument : arguments) {
    const ObjectId object = argument.width == 64 ? object_at(argument.low()) : kNone;
    if (object == kNone) {
      question.key = mixed(question.key, argument.term == symbolic::kNoTerm ? argument.low() : kNone);
      question.has_hidden_inputs |= argument.term != symbolic::kNoTerm;
    } else if (object >= kFirstLocalObject) {
      question.key = mixed(question.key, run.frames.back().context);
      question.has_hidden_inputs = true;
    } else {
      question.key = mixed(question.key, argument.low());
      if (!run.world.outside.has(object)) continue;
      const Outside::Object& outside = run.world.outside[object];
      question.arguments.push_back(outside.name);
      question.has_hidden_inputs |= !outside.type || outside.type->size != 1;
    }
  }
  return question;
}

void forget_what_it_may_write(Run& run, const Function& callee, std::span<const Word> arguments) {
  for (const Parameter& parameter : callee.parameters) {
    const TypeLayout& type = *parameter.type;
    if (type.kind != TypeLayout::Kind::kPointer || type.points_to_constant || parameter.first_slot > arguments.size())
      continue;
    const uint64_t address = arguments[parameter.first_slot - 1].low();
    Object* object = run.find(object_at(address));
    // What came from outside is unknown already, and its symbols must stay what they are.
    if (object == nullptr || offset_of(address) >= object->size) continue;
    const bool is_struct = type.pointee && type.pointee->kind == TypeLayout::Kind::kRecord;
    if (object->kind == Object::Kind::kOutside && (is_struct || object->written_at == 0)) continue;
    const bool is_one = type.pointee && (is_struct || type.is_reference ||
                                         (object->kind == Object::Kind::kStack && type.pointee->size > 1));
    const int64_t rest = object->size - offset_of(address);
    const ObjectId written = run.world.outside.object(run.fresh_key(), [&] {
      return Outside::Object{cat(callee.name, "().", parameter.name), type.pointee, Source::kInvented, !is_one};
    });
    run.forget(*object, offset_of(address), is_one ? std::min<int64_t>(type.pointee->size, rest) : rest, written);
  }
}

}  // namespace

std::vector<Word> call_unknown(Run& run, const Function* callee, uint64_t address, const Call& call,
                               std::span<const Word> arguments) {
  if (callee != nullptr) forget_what_it_may_write(run, *callee, arguments);
  std::vector<Word> results;
  if (callee != nullptr && callee->succeeds) {
    for (const Scalar& result : call.results) results.push_back(symbolic::constant(0, result.width));
    return results;
  }
  if (call.results.empty() && call.returned_bytes == 0) return results;

  const Question question = question_of(run, address, arguments.subspan(call.returned_bytes != 0 ? 1 : 0));
  const bool is_number = call.results.size() == 1 && !call.results.front().is_pointer;
  const bool is_reference = callee != nullptr && callee->result && callee->result->is_reference;
  // Any other function may make a new thing each time, and two buffers must not be taken for one.
  const bool repeats = is_number || is_reference || callee == nullptr || callee->is_constant_method;
  const ObjectId answer = run.world.outside.object(repeats ? question.key : run.fresh_key(), [&] {
    const bool is_free = is_number && callee != nullptr && !question.has_hidden_inputs;
    return Outside::Object{cat(callee != nullptr ? callee->name : "call", '(', join(question.arguments, ","), ')'),
                           callee != nullptr ? callee->result : nullptr,
                           is_free ? Source::kArgument : Source::kInvented};
  });
  if (call.returned_bytes != 0)
    run.write(arguments.front(), {.size = call.returned_bytes, .outside = answer, .kind = Cell::Kind::kOutside});
  for (const Scalar& result : call.results) results.push_back(run.read_outside(answer, result));
  return results;
}

}  // namespace warplint::launch
