#include <fmt/core.h>
#include <sqlite3.h>

#include <memory>

#include "astra/tools/run/traces/traces.h"

namespace astra {
namespace {

constexpr const char* kTables = R"(
PRAGMA user_version = 1;
CREATE TABLE CommAnalyzerTime (
  hccl_op_name TEXT, group_name TEXT, start_timestamp REAL, elapse_time REAL, transit_time REAL,
  wait_time REAL, synchronization_time REAL, idle_time REAL, step TEXT, type TEXT);
CREATE TABLE CommAnalyzerBandwidth (
  hccl_op_name TEXT, group_name TEXT, transport_type TEXT, transit_size REAL, transit_time REAL,
  bandwidth REAL, large_packet_ratio REAL, package_size REAL, count INTEGER, total_duration REAL,
  step TEXT, type TEXT);
)";

void check(int status, int expected = SQLITE_OK) {
  if (status == expected) return;
  throw RunError(fmt::format("communication.db cannot be made: {}", sqlite3_errstr(status)));
}

/// Adds rows to a table. Values are bound, so no text is ever read as SQL.
class Inserter {
 public:
  Inserter(sqlite3* database, const char* sql) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(database, sql, -1, &statement, nullptr));
    statement_.reset(statement);
  }

  template <class... Values>
  void add(const Values&... values) {
    int column = 0;
    (check(bind(++column, values)), ...);
    check(sqlite3_step(statement_.get()), SQLITE_DONE);
    check(sqlite3_reset(statement_.get()));
  }

 private:
  int bind(int column, double value) {
    return sqlite3_bind_double(statement_.get(), column, value);
  }
  int bind(int column, std::int64_t value) {
    return sqlite3_bind_int64(statement_.get(), column, value);
  }
  int bind(int column, std::string_view text) {
    return sqlite3_bind_text(statement_.get(), column, text.data(), static_cast<int>(text.size()),
                             SQLITE_STATIC);
  }

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_{nullptr, sqlite3_finalize};
};

void add_rows(sqlite3* database, const std::vector<ProfiledOperation>& operations) {
  Inserter times(database, "INSERT INTO CommAnalyzerTime VALUES (?,?,?,?,?,?,?,?,?,?)");
  Inserter bandwidths(database,
                      "INSERT INTO CommAnalyzerBandwidth VALUES (?,?,?,?,?,?,?,?,?,?,?,?)");
  for (const ProfiledOperation& operation : operations) {
    const double wait = in_milliseconds(operation.wait);
    times.add(operation.name, operation.group, in_microseconds(operation.start),
              in_milliseconds(operation.elapsed()), in_milliseconds(operation.transit), wait, wait,
              in_milliseconds(operation.idle), kProfiledStep, operation.type());
    for (std::size_t i = 0; i < kTransports.size(); ++i) {
      const TransportUse& use = operation.transports[i];
      const auto add = [&](Bytes size, const TransportUse::Messages& messages) {
        bandwidths.add(operation.name, operation.group, kTransports[i], use.megabytes,
                       use.milliseconds, use.gigabytes_per_second(), use.large_ratio,
                       size.real() / 1e6, messages.count, messages.milliseconds, kProfiledStep,
                       operation.type());
      };
      for (const auto& [size, messages] : use.sizes) add(size, messages);
      if (use.sizes.empty() && use.megabytes > 0) add({}, {});
    }
  }
}

}  // namespace

std::string communication_db(const std::vector<ProfiledOperation>& operations) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open(":memory:", &opened);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> database(opened, sqlite3_close);
  check(status);
  const auto run = [&](const char* sql) {
    check(sqlite3_exec(opened, sql, nullptr, nullptr, nullptr));
  };
  run(kTables);
  run("BEGIN");
  add_rows(opened, operations);
  run("COMMIT");

  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(
      sqlite3_serialize(opened, "main", &size, 0), sqlite3_free);
  check(bytes != nullptr ? SQLITE_OK : SQLITE_NOMEM);
  return {bytes.get(), bytes.get() + size};
}

}  // namespace astra
