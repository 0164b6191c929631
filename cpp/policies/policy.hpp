// A policy with its settings, and the table of policies by name.
#pragma once

#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "engines/live.hpp"
#include "engines/run.hpp"

namespace manyarms {

// Numbers by name, checked by the caller.
class Settings {
 public:
  explicit Settings(std::map<std::string, std::vector<double>> values)
      : values_(std::move(values)) {}

  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  [[nodiscard]] const std::vector<double>& list(const std::string& name) const {
    if (!has(name) || values_.at(name).empty()) throw std::invalid_argument("no setting " + name);
    return values_.at(name);
  }
  [[nodiscard]] double number(const std::string& name) const { return list(name).front(); }
  [[nodiscard]] u64 count(const std::string& name) const { return whole(number(name)); }

 private:
  std::map<std::string, std::vector<double>> values_;
};

class Policy {
 public:
  virtual ~Policy() = default;

  [[nodiscard]] virtual std::unique_ptr<Run> start(const Setup& setup) const = 0;

  // How many arms to plan memory for. A policy whose arms depend on luck gives a typical number.
  [[nodiscard]] virtual u64 expected_arms(u64 horizon) const = 0;

  [[nodiscard]] virtual std::unique_ptr<Live> live() const {
    throw std::invalid_argument("only an index policy can run live");
  }
};

std::unique_ptr<Policy> make_policy(const std::string& name, const Settings& settings);

}  // namespace manyarms
