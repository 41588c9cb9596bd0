// Where several answers are right, a kernel is compared with the one that makes its own choices.
#pragma once

#include "verify/compare.hpp"

namespace opgauge {

// A right answer that agrees with a kernel's wherever the op leaves a choice, and that is valid.
struct Followed {
  Tensors outputs;
  Tensors unjudged;   // masks of the elements whose choice cannot be told; may be empty
  std::string fault;  // of the first output as a whole, which no single element shows
};

// `got` has the expected shapes. Gives nothing if these inputs leave no choice, whatever `got` is.
using Follow = std::function<std::optional<Followed>(const Tensors& got)>;

class OpenAnswers {
 public:
  struct Standard {
    Tensors expected;
    std::vector<Criterion> criteria;
  };

  OpenAnswers(Tensors expected, Follow follow, std::string caveat = "")
      : expected_(std::move(expected)), follow_(std::move(follow)), caveat_(std::move(caveat)) {}

  // What judges `got` in place of the expected outputs and their criteria, if anything does.
  std::optional<Standard> standard_for(const Tensors& got, const std::vector<Criterion>& criteria);
  // Of the answer that was last given a standard.
  std::string fault() const { return last_followed_ ? last_followed_->fault : ""; }
  // What has gone unjudged so far, if that deserves a warning.
  const std::string& caveat() const { return caveat_; }

 private:
  void follow(const Tensors& got);

  Tensors expected_;
  Follow follow_;  // null once it has found no choice
  std::string caveat_;
  Tensors last_got_;  // most kernels repeat their answer, and following may run the reference
  std::optional<Followed> last_followed_;
};

}  // namespace opgauge
