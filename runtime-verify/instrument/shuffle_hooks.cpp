#include "runtime-verify/instrument/shuffle_hooks.h"

#include <cstddef>
#include <set>

#include "analyzer/model/lanes.h"

namespace warplint::verify {
namespace {

using ptx::Instruction;
using ptx::Operand;
using Names = std::vector<std::string>;

void add_names(const Operand& operand, Names& names) {
  if (operand.kind == Operand::Kind::kName) names.push_back(operand.name);
  for (const Operand& item : operand.items) add_names(item, names);
}

Names results_of(const Instruction& instruction) {
  Names names;
  const bool has_result = !instruction.operands.empty() && instruction.operands[0].kind != Operand::Kind::kAddress;
  const isa::SyncOp op = isa::classify(instruction);
  const bool only_reads = op == isa::SyncOp::kWarpSync || op == isa::SyncOp::kBarrierSync ||
                          op == isa::SyncOp::kBarrierArrive ||
                          isa::describe(instruction).effect == isa::Effect::kControl;
  if (has_result && !only_reads) add_names(instruction.operands[0], names);
  return names;
}

/// Those that always show in the result. A factor or a mask may be there to cancel the other operand.
Names inputs_of(const Instruction& instruction) {
  static const std::set<std::string_view> kCancelling{"and", "or", "lop3", "mul", "slct", "prmt", "bfi", "shf"};
  std::span<const Operand> operands = instruction.operands;
  const std::string& opcode = instruction.opcode;
  Names names;
  if (opcode == "shfl" && operands.size() > 1) {
    operands = operands.subspan(1, 1);
  } else if (isa::describe(instruction).effect != isa::Effect::kArithmetic || kCancelling.contains(opcode) ||
             operands.size() < 2 || (opcode == "setp" && operands.size() > 3)) {
    return names;
  } else {
    operands = opcode == "fma" || opcode == "mad" ? operands.last(1) : operands.subspan(1);
  }
  for (const Operand& operand : operands) add_names(operand, names);
  return names;
}

class Follower {
 public:
  Follower(HookWriter& out, const Plan& plan) : out_(out), body_(out.function().body) {
    for (const Probe& probe : plan.probes) {
      if (probe.site.op == isa::SyncOp::kShuffle &&
          (out.options().follows_every_shuffle || !is_whole_warp(probe.words.front().operand)))
        sources_[probe.instruction] = probe.site.id;
      if (probe.site.writes() && probe.site.space == ptx::Space::kGlobal) sinks_.insert(probe.instruction);
    }
  }

  UndefinedValues follow() {
    if (sources_.empty()) return {};
    find_twins();
    UndefinedValues result{cat("\n\t.reg .b32 %wl_u<", twins_.size(), ">;\n")};
    for (const auto& [name, twin] : twins_) result.declarations += cat("\tmov.u32 ", twin, ", 0;\n");
    for (size_t index = 0; index < body_.size(); ++index) {
      const Instruction& instruction = body_[index];
      Names used;
      if (sinks_.contains(index)) add_names({.items = instruction.operands}, used);
      const Names twins = twins_of(sinks_.contains(index) ? used : results_of(instruction));
      if (twins.empty()) continue;
      out_.open(&instruction);
      sinks_.contains(index) ? report_use(twins) : pass_on(index);
      for (const std::string& twin : twins_of(results_of(instruction)))
        out_.line("@%wl_runs mov.u32 ", twin, sinks_.contains(index) ? ", 0" : ", %wl_w0");
      result.ahead_of[index] = out_.close() + '\n';
    }
    return result;
  }

 private:
  bool is_whole_warp(const Operand& mask) {
    if (mask.kind != Operand::Kind::kName) return static_cast<LaneMask>(mask.value) == kAllLanes;
    if (writers_.empty()) {
      for (const Instruction& instruction : body_) {
        for (const std::string& name : results_of(instruction)) writers_[name].push_back(&instruction);
      }
    }
    const auto sets_all_lanes = [](const Instruction* writer) {
      return writer->opcode == "mov" && writer->operands.back().kind == Operand::Kind::kInteger &&
             static_cast<LaneMask>(writer->operands.back().value) == kAllLanes;
    };
    return !writers_[mask.name].empty() && std::ranges::all_of(writers_[mask.name], sets_all_lanes);
  }

  void find_twins() {
    for (size_t known = SIZE_MAX; std::exchange(known, twins_.size()) != twins_.size();) {
      for (size_t index = 0; index < body_.size(); ++index) {
        if (!sources_.contains(index) && twins_of(inputs_of(body_[index])).empty()) continue;
        Names results = results_of(body_[index]);
        // The predicate of a shuffle is always defined.
        if (body_[index].opcode == "shfl" && results.size() > 1) results.pop_back();
        for (const std::string& name : results) twins_.try_emplace(name, cat("%wl_u", twins_.size()));
      }
    }
  }

  Names twins_of(const Names& names) const {
    Names twins;
    for (const std::string& name : names) {
      if (const auto found = twins_.find(name); found != twins_.end()) twins.push_back(found->second);
    }
    return twins;
  }

  std::string twin_or_zero(const Operand& operand) const {
    const Names twins = twins_of({operand.name});
    return twins.empty() ? "0" : twins.front();
  }

  void join(const Names& twins) {
    out_.line("mov.u32 %wl_w0, 0");
    for (const std::string& twin : twins) out_.line("max.u32 %wl_w0, %wl_w0, ", twin);
  }

  /// Leaves in %wl_w0 what the twins of the results get.
  void pass_on(size_t index) {
    const Instruction& instruction = body_[index];
    const std::vector<Operand>& operands = instruction.operands;
    join(twins_of(inputs_of(instruction)));
    if (instruction.opcode == "selp" && operands.size() == 4 && operands[3].kind == Operand::Kind::kName) {
      out_.line("selp.u32 %wl_w0, ", twin_or_zero(operands[1]), ", ", twin_or_zero(operands[2]), ", ",
                operands[3].negated ? "!" : "", operands[3].name);
    } else if (instruction.opcode == "shfl" && operands.size() == 5) {
      find_source_lane(instruction);
      out_.load_value("%wl_w3", operands[4]);
      out_.line("@%wl_runs shfl.sync.idx.b32 %wl_w0, %wl_w0, %wl_t0, 31, %wl_w3");
      out_.line("@%wl_runs vote.sync.ballot.b32 %wl_w3, %wl_runs, %wl_w3");
      out_.line("bfe.u32 %wl_t0, %wl_w3, %wl_t0, 1");
      out_.line("setp.eq.u32 %wl_p, %wl_t0, 0");
      if (sources_.contains(index)) out_.line("@%wl_p mov.u32 %wl_w0, ", sources_.at(index));
    }
  }

  /// Into %wl_t0, by the ISA's rule.
  void find_source_lane(const Instruction& shuffle) {
    out_.load_value("%wl_w1", shuffle.operands[2]);
    out_.load_value("%wl_w2", shuffle.operands[3]);
    out_.line("and.b32 %wl_w1, %wl_w1, 31");
    out_.line("mov.u32 %wl_t1, %laneid");
    out_.line("bfe.u32 %wl_t2, %wl_w2, 8, 5");
    out_.line("and.b32 %wl_w2, %wl_w2, 31");
    constexpr const char* kChoose =
        "0xca";  // The bits of the second operand where the first has ones, else the third's.
    out_.line("lop3.b32 %wl_t3, %wl_t2, %wl_t1, %wl_w2, ", kChoose);
    if (shuffle.has("idx")) {
      out_.line("lop3.b32 %wl_t0, %wl_t2, %wl_t1, %wl_w1, ", kChoose);
    } else {
      out_.line(shuffle.has("up") ? "sub.s32" : shuffle.has("down") ? "add.s32" : "xor.b32", " %wl_t0, %wl_t1, %wl_w1");
    }
    out_.line(shuffle.has("up") ? "setp.lt" : "setp.gt", ".s32 %wl_p, %wl_t0, %wl_t3");
    out_.line("@%wl_p mov.u32 %wl_t0, %wl_t1");
  }

  void report_use(const Names& twins) {
    join(twins);
    out_.line("setp.ne.and.u32 %wl_p, %wl_w0, 0, %wl_runs");
    out_.line("setp.ne.and.u32 %wl_p, %wl_status, 0, %wl_p");
    out_.point_at_status();
    out_.line("@%wl_p ld.volatile.global.u32 %wl_t0, ", status(offsetof(Status, thread)));
    out_.line("and.b32 %wl_t1, %wl_w0, ", kLaneFaults - 1);
    out_.line("mul.lo.u32 %wl_t1, %wl_t1, ", sizeof(LaneFault));
    out_.point_at("%wl_b", offsetof(Config, host_state), "%wl_t1");
    out_.line("@%wl_p st.volatile.global.v4.u32 [%wl_b+", offsetof(HostState, faults), "], {%wl_w0, 0, 0, %wl_t0}");
  }

  HookWriter& out_;
  const std::vector<Instruction>& body_;
  std::map<size_t, SiteId> sources_;
  std::set<size_t> sinks_;
  std::map<std::string, std::vector<const Instruction*>> writers_;
  std::map<std::string, std::string> twins_;
};

}  // namespace

UndefinedValues follow_undefined_values(HookWriter& out, const Plan& plan) { return Follower(out, plan).follow(); }

}  // namespace warplint::verify
