// Hangs and reports, from statuses and messages as a device and an agent would give them.
#include <gtest/gtest.h>

#include "runtime-verify/protocol/socket.h"
#include "runtime-verify/runner/replay.h"

namespace warplint::verify {
namespace {

using enum isa::SyncOp;

constexpr uint32_t kFull = 0x100;
constexpr uint32_t kEmpty = 0x108;
constexpr SiteId kWaitSite = kFirstSite + 1;
constexpr SiteId kBarrierSite = kFirstSite + 2;
constexpr SiteId kSpinSite = kFirstSite + 3;

Catalog small_catalog() {
  Catalog catalog;
  catalog.add({.function = "kernel",
               .depth = Depth::kCheck,
               .sites = {{.id = kFirstSite, .kind = Site::Kind::kEntry, .operands = kEntryOperands},
                         {.id = kWaitSite, .op = kMbarrierWait, .traits = Site::kByParity, .chain = {{"k.cu", 7}}},
                         {.id = kBarrierSite, .op = kBarrierSync, .operands = 2},
                         {.id = kSpinSite, .kind = Site::Kind::kLoad, .space = ptx::Space::kGlobal, .polls = true}}});
  return catalog;
}

/// One thread of the first of two warps; the second has exited.
Status waiting_at(SiteId site, uint32_t operand, uint64_t mbarrier = 0) {
  return {.site = site,
          .operand = operand,
          .detail = 1,
          .mbarrier = mbarrier,
          .shape = {64 | 1 << Shape::kBlocksShift},
          .kernel = kFirstSite};
}

/// The finding, if a hang is declared within `seconds` of one snapshot a second.
std::optional<Finding> watch(Status status, int seconds, uint32_t clock_step, uint32_t progress_step = 0) {
  const Catalog catalog = small_catalog();
  HangWatch watcher(catalog, {.wait = Seconds(2), .spin = Seconds(10)});
  for (int second = 0; second <= seconds; ++second) {
    status.clock += clock_step;
    status.waits_passed += progress_step;
    const std::vector<Hang> hangs = watcher.update({&status, 1}, Seconds(second));
    if (!hangs.empty()) return explain_hang(hangs.front(), catalog, {});
  }
  return std::nullopt;
}

constexpr uint64_t mbarrier_word(uint64_t count, uint64_t pending, uint64_t bytes) {
  return (-count & 0xfffff) << 1 | (-bytes & 0x1fffff) << 21 | (-pending & 0xfffff) << 43;
}

TEST(HangWatch, SaysWhatABarrierLacksAndWhoHasExited) {
  const Finding arrivals = watch(waiting_at(kWaitSite, kEmpty, mbarrier_word(256, 248, 0)), 2, 1).value_or(Finding{});
  EXPECT_EQ(arrivals.check, "mbarrier-arrival-count");
  EXPECT_EQ(arrivals.place.line, 7);
  EXPECT_NE(arrivals.message.find("8 of 256 arrivals"), std::string::npos) << arrivals.message;
  EXPECT_EQ(std::ranges::count(arrivals.notes, "warp 1: exited", &Note::text), 1);

  const Finding bytes = watch(waiting_at(kWaitSite, kFull, mbarrier_word(1, 0, 3840)), 2, 1).value_or(Finding{});
  EXPECT_EQ(bytes.check, "mbarrier-byte-count");
  EXPECT_NE(bytes.message.find("3840 bytes outstanding"), std::string::npos) << bytes.message;
  EXPECT_EQ(watch(waiting_at(kBarrierSite, 1 + (256 * 96)), 2, 0).value_or(Finding{}).check, "barrier-count");
}

TEST(HangWatch, TellsAHangFromSlowWork) {
  const Status waiter = waiting_at(kWaitSite, kFull, mbarrier_word(1, 1, 0));
  EXPECT_FALSE(watch(waiter, 1, 1)) << "too early";
  EXPECT_FALSE(watch(waiter, 20, 1, 1)) << "it passes waits";
  EXPECT_FALSE(watch(waiter, 20, 0)) << "it has left the spin";
  EXPECT_FALSE(watch(waiting_at(kBarrierSite, 0), 20, 1)) << "it comes to the barrier anew";
  EXPECT_FALSE(watch(waiting_at(kSpinSite, 0), 9, 1)) << "a spin has its own timeout";
  EXPECT_TRUE(watch(waiting_at(kSpinSite, 0), 10, 1));
}

/// Answers the supervisor as the agent in a hung program would, until it is told to trap.
[[noreturn]] void act_as_hung_agent(const char* settings, bool has_hooks) {
  const int socket = connect_to(nlohmann::json::parse(settings).get<AgentSettings>().socket);
  Status& status = map_host_state(receive_file(socket))->snapshot.statuses[100];
  const auto tell = [&](const char* kind, const nlohmann::json& content) {
    send_all(socket, nlohmann::json::array({kind, content}).dump() + '\n');
  };
  std::multimap<double, std::string> without_hooks;
  if (has_hooks) {
    tell(message::kTable, encode(*small_catalog().table_of(kFirstSite)));
    status = waiting_at(kWaitSite, kFull);
  } else {
    without_hooks = {{0.01, "brief"}, {1, "stuck"}, {2, "server"}};
  }
  for (char order = 0; (order = receive_byte(socket).value_or(command::kTrap)) != command::kTrap;) {
    ++status.clock;
    if (order == command::kLastSnapshot) status.mbarrier = mbarrier_word(8, 3, 0);
    tell(message::kSnapshot, without_hooks);
  }
  std::_Exit(1);
}

/// The test runs itself as the program.
Finding hang_of_fake_agent(bool has_hooks) {
  if (const char* const settings = std::getenv(kSettingsVariable)) act_as_hung_agent(settings, has_hooks);
  const std::string test = testing::UnitTest::GetInstance()->current_test_info()->name();
  const RunResult result = supervise({.command = {own_program(), "--gtest_filter=Supervisor." + test},
                                      .timeouts = {Seconds(0.1), Seconds(has_hooks ? 30 : 0.5)}});
  EXPECT_TRUE(result.has_hung);
  EXPECT_EQ(result.ledger.report().findings.size(), 1);
  return result.ledger.report().findings.at(0);
}

TEST(Supervisor, EndsAHangAndReportsTheLastStateOfItsBarrier) {
  const std::string message = hang_of_fake_agent(true).message;
  EXPECT_NE(message.find("5 of 8 arrivals"), std::string::npos) << message;
}

TEST(Supervisor, EndsAndNamesAHangWithoutHooks) {
  const Finding hang = hang_of_fake_agent(false);
  EXPECT_TRUE(hang.message.starts_with("'stuck' had not ended")) << hang.message;
  EXPECT_TRUE(hang.notes.back().text.starts_with("'server' was still running too"));
}

TEST(Ledger, SaysWhatWasCheckedAndNeverCallsTheRestClean) {
  Ledger ledger;
  ledger.catalog = small_catalog();
  const SiteTable* const kernel = ledger.catalog.table_of(kFirstSite);
  ledger.add_launches_without_ptx("_Z5otherIiEvPT_", 1);
  EXPECT_FALSE(ledger.has_checked_a_launch());
  EXPECT_EQ(ledger.report().kernels.at(0).name, "other");
  EXPECT_EQ(ledger.report().kernels.at(0).verdict, Verdict::kIncomplete);

  ledger.add_launches("kernel", 3);
  EXPECT_TRUE(ledger.has_gaps()) << "no trace has come back";
  ledger.add_outcome({kernel, 64, {.reached = {ledger.catalog.site(kSpinSite)}}});
  EXPECT_FALSE(ledger.has_gaps());
  EXPECT_TRUE(
      ledger.report().kernels.at(1).coverage.starts_with("checked 1 of 3 launches in full (64 blocks; global loads)"));

  EXPECT_TRUE(ledger.report().kernels.at(1).unchecked.assumptions().empty());
  ledger.add_early_start("kernel");
  EXPECT_EQ(ledger.report().kernels.at(1).unchecked.assumptions().size(), 1);

  ledger.add_outcome({kernel, 63, {.obstacle = "a trace was lost"}});
  EXPECT_TRUE(ledger.has_gaps());
  EXPECT_EQ(ledger.report().kernels.at(1).verdict, Verdict::kIncomplete);
}

TEST(Ledger, NamesAKernelHoweverLongItsSymbolIs) {
  const std::string arguments = 'I' + std::string(2000, 'i') + 'E';
  EXPECT_EQ(readable_name("_ZN7library12_GLOBAL__N_16kernel" + arguments + "Evv"), "library::kernel");
  EXPECT_EQ(readable_name("_Z6kernel" + arguments + "vv"), "kernel");
  EXPECT_EQ(readable_name("_Z99short"), "_Z99short");
}

TEST(Replay, ConfirmsOnlyTheFaultOfTheBundle) {
  RunResult result;
  result.ledger.catalog = small_catalog();
  const formats::Bundle bundle{.check = "mbarrier-start-parity", .place = {"elsewhere/k.cu", 7}, .launch = {"kernel"}};
  EXPECT_EQ(judge_replay(bundle, result, "").answer, Answer::kCannotReplay);

  const Status status = waiting_at(kWaitSite, kFull, mbarrier_word(1, 1, 0));
  result.ledger.add_hang({.any_thread = status, .waiters = {{result.ledger.catalog.site(kWaitSite), status, 1}}}, {});
  EXPECT_EQ(judge_replay(bundle, result, "").answer, Answer::kConfirmed);
  formats::Bundle other = bundle;
  other.place.line = 8;
  EXPECT_EQ(judge_replay(other, result, "").answer, Answer::kNotReproduced);
}

}  // namespace
}  // namespace warplint::verify
