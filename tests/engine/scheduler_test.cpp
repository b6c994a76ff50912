#include "engine/schedule/scheduler.hpp"

#include <gmock/gmock.h>

#include "sys/environment.hpp"
#include "sys/event_loop.hpp"

namespace torchmake {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using enum ShimReply::Verb;

struct FakeProcesses final : Processes {
  double now() override { return time; }
  bool is_alive(int job) override { return !dead.contains(job); }
  ProcessSample sample(const std::set<int>& /*jobs*/, long long /*allowance_mib*/) override { return {load}; }
  void kill_children(int job) override { killed.push_back(job); }
  void interrupt(int job) override { interrupted.push_back(job); }

  double time = 0;
  MemoryLoad load{.free_mib = 8000};
  std::set<int> dead;
  std::vector<int> killed;
  std::vector<int> interrupted;
};

/// Goes through the attempts until one succeeds.
class ScriptedStep final : public Step {
 public:
  ScriptedStep(StepNeeds needs, std::vector<Attempt> attempts)
      : m_needs(std::move(needs)), m_attempts(std::move(attempts)) {}

  StepNeeds needs() const override { return m_needs; }
  Attempt next_attempt(bool /*remote*/) override { return m_attempts.at(m_next); }
  bool conclude(Outcome outcome) override {
    if (outcome == Outcome::out_of_memory) return false;
    return outcome != Outcome::failed || ++m_next == m_attempts.size();
  }

 private:
  StepNeeds m_needs;
  std::vector<Attempt> m_attempts;
  std::size_t m_next = 0;
};

Attempt running(const char* program, Attempt::Kind kind = Attempt::Kind::work) { return {{{{program}}}, kind}; }

class SchedulerTest : public testing::Test {
 protected:
  void add(int id, StepCost cost, std::vector<Attempt> attempts = {running("cc")}, int outer = 0) {
    const StepNeeds needs{.name = std::to_string(id), .kind = std::to_string(id), .guess = cost, .compiles = true};
    m_scheduler.add_step(id, std::make_unique<ScriptedStep>(needs, std::move(attempts)), outer, reply_to(id));
  }
  void end(int id, int status = 0) { m_scheduler.report(id, {.status = status}, reply_to(id)); }
  void poll() {
    m_processes.time += 1;
    m_scheduler.poll();
  }
  Scheduler::Reply reply_to(int id) {
    return [this, id](const ShimReply& reply) {
      m_replies[id] = reply;
      if (reply.verb == attempt || reply.verb == delegate) m_started.push_back(id);
    };
  }
  std::vector<int> started() { return std::exchange(m_started, {}); }

  FakeProcesses m_processes;
  CostHistory m_costs{{}};
  Scheduler m_scheduler{{.cores = 2, .memory_mib = 8000}, m_costs, m_processes};
  std::map<int, ShimReply> m_replies;
  std::vector<int> m_started;
};

TEST_F(SchedulerTest, RunsNoMoreJobsThanCoresAndTheLongestFirst) {
  for (const int id : {1, 2, 3, 4}) add(id, {static_cast<double>(id), 100});
  EXPECT_THAT(started(), ElementsAre(1, 2));
  end(1);
  EXPECT_EQ(m_replies[1].verb, finish);
  EXPECT_THAT(started(), ElementsAre(4));
}

TEST_F(SchedulerTest, FallsBackOnTheNextAttempt) {
  add(1, {}, {running("fast"), running("stock")});
  end(1, 1);
  EXPECT_THAT(m_replies[1].command, ElementsAre("stock"));
  end(1, 1);
  EXPECT_EQ(m_replies[1].verb, finish);
}

TEST_F(SchedulerTest, StopsTheYoungestJobWhenMemoryRunsOutAndRunsItAgainLater) {
  add(1, {1, 1000});
  add(2, {1, 1000});
  started();
  m_processes.time += 10;
  m_processes.load = {.free_mib = 10, .used_mib = {{1, 4000}, {2, 3990}}};
  poll();
  EXPECT_THAT(m_processes.killed, ElementsAre(2));
  end(2, 137);
  EXPECT_THAT(started(), IsEmpty());
  end(1);
  EXPECT_THAT(started(), ElementsAre(2));
}

TEST_F(SchedulerTest, ACacheMissTakesItsLookupsCore) {
  add(1, {}, {running("ccache", Attempt::Kind::lookup)});
  add(2, {}, {running("ccache", Attempt::Kind::lookup)});
  add(11, {}, {running("cc")}, 1);
  EXPECT_THAT(started(), ElementsAre(1, 2, 11));
  for (const int id : {2, 11, 1}) end(id);
  EXPECT_EQ(m_scheduler.timeline().compiles, 2);
  EXPECT_EQ(m_scheduler.timeline().json()["cache"]["hits"], 1);
}

TEST_F(SchedulerTest, FreesTheCoreOfAShimThatDied) {
  for (const int id : {1, 2, 3}) add(id, {});
  started();
  m_processes.dead = {1};
  poll();
  EXPECT_THAT(started(), ElementsAre(3));
}

TEST_F(SchedulerTest, InterruptsTheWaitingStepsAfterAFailure) {
  m_scheduler.stop_at_first_failure(true);
  for (const int id : {1, 2, 3}) add(id, {});
  started();
  end(1, 1);
  end(2);
  poll();
  EXPECT_THAT(started(), IsEmpty());
  EXPECT_THAT(m_processes.interrupted, ElementsAre(3));
}

TEST_F(SchedulerTest, AdmitsEachTaskByItsOwnMemoryAndAfterItsPredecessors) {
  const Attempt passes{{{{"sm_80"}, {}, {1, 5000}},
                        {{"sm_90"}, {}, {1, 5000}},
                        {{"host"}, {}, {1, 100}},
                        {{"join"}, {}, {}, {0, 1, 2}}}};
  add(1, {}, {passes});
  for (const int task : {0, 1, 2, 3})
    m_scheduler.add_task(10 + task, 1, static_cast<std::size_t>(task), reply_to(10 + task));
  EXPECT_THAT(started(), ElementsAre(1, 10, 12));
  end(12);
  EXPECT_THAT(started(), IsEmpty());
  end(10);
  EXPECT_THAT(started(), ElementsAre(11));
  end(11);
  EXPECT_THAT(m_replies[13].command, ElementsAre("join"));
}

TEST_F(SchedulerTest, AFailedTaskCancelsTheOthersAndTheStepFallsBack) {
  add(1, {}, {{{{{"first"}}, {{"second"}, {}, {}, {0}}}}, running("stock")});
  for (const int task : {0, 1}) m_scheduler.add_task(10 + task, 1, static_cast<std::size_t>(task), reply_to(10 + task));
  end(10, 1);
  EXPECT_THAT(started(), ElementsAre(1, 10));
  EXPECT_EQ(m_replies.at(11).verb, refuse);
  end(1, 1);
  EXPECT_THAT(m_replies[1].command, ElementsAre("stock"));
}

// The first two tasks meet at a named pipe, so they end only if they run side by side.
TEST(Tasks, RunSideBySideInRealShims) {
  const TemporaryFolder folder;
  ASSERT_TRUE(capture({{"mkfifo", folder.path() / "pipe"}}).ok());
  const Attempt passes{
      {{{"sh", "-c", "echo met > pipe"}}, {{"sh", "-c", "cat pipe > note"}}, {{"cat", "note"}, {}, {}, {0, 1}}}};
  CostHistory costs({});
  Scheduler scheduler({.cores = 2, .memory_mib = 8000}, costs, system_processes());
  EventLoop loop;
  loop.serve(folder.path() / "socket", [&](std::string_view line, const EventLoop::Respond& respond) {
    const ShimRequest request = decode_request(line);
    const auto reply = [respond](const ShimReply& value) { respond(encode_reply(value)); };
    if (request.shim == Shim::report) return scheduler.report(request.process, request.result, reply);
    if (request.shim == Shim::task)
      return scheduler.add_task(request.process, request.outer, std::stoul(request.command[0]), reply);
    scheduler.add_step(request.process, std::make_unique<ScriptedStep>(StepNeeds{}, std::vector{passes}), 0, reply);
  });
  Variables environment = current_environment();
  environment[k_socket_variable] = folder.path() / "socket";
  Output output{.status = -1};
  loop.spawn({.command = {{TORCHMAKE_PROGRAM, "--shim", "launcher", "false"}, environment, folder.path()},
              .on_out = [&](std::string_view text) { output.out += text; },
              .on_exit =
                  [&](int status) {
                    output.status = status;
                    loop.stop();
                  }});
  loop.after(std::chrono::minutes(1), [&] { loop.stop(); });
  loop.run();
  EXPECT_EQ(output.status, 0);
  EXPECT_EQ(output.out, "met\n");
  EXPECT_EQ(scheduler.timeline().steps.size(), 3);
}

}  // namespace

}  // namespace torchmake
