#include "worker/channel.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <cmath>

#include "core/error.hpp"
#include "core/random.hpp"
#include "worker/digest.hpp"

namespace opgauge {
namespace {

std::pair<Channel, Channel> linked_channels() {
  std::array<int, 2> sockets{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()), 0);
  const int memory = memfd_create("test", 0);
  return {Channel(Descriptor(sockets[0]), Descriptor(dup(memory))),
          Channel(Descriptor(sockets[1]), Descriptor(memory))};
}

TEST(Channel, CarriesAProblemAndTensors) {
  Node node{"ai.onnx.Thing"};
  node.attributes = {{"limit", double{-INFINITY}}, {"tenth", std::vector{0.1}}, {"axes", Shape{}}};
  const Problem problem =
      single_node_problem(node, {Operand{"x", {DType::int8, {2}, {-3}}}, std::nullopt}, {});
  const Tensors tensors = {std::nullopt, Tensor::from_integers(DType::int16, {2}, Shape{5, -6}),
                           Tensor(DType::float64, {3, 0})};
  auto [ours, theirs] = linked_channels();
  ASSERT_TRUE(ours.send({{{"problem", problem}}, tensors}));
  const Message received = theirs.receive().value();
  EXPECT_EQ(digest_of(received.tensors), digest_of(tensors));
  const auto back = received.header["problem"].get<Problem>();
  EXPECT_EQ(back.nodes.at(0).attributes, node.attributes);
  EXPECT_EQ(back.inputs.at(0)->layout, problem.inputs[0]->layout);
  EXPECT_FALSE(back.inputs.at(1));
}

TEST(Channel, ADamagedMessageIsAnErrorAndNeverACrash) {
  const std::string sound =
      R"([{"status":"passed"},[{"dtype":"int8","shape":[9,0],"strides":[]}]])";
  int refused = 0;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    std::string text = sound;
    text[random_bits(seed, 0) % text.size()] = "0199-[]{},:\"e"[random_bits(seed, 1) % 13];
    const std::uint64_t length = text.size();
    text.insert(0, reinterpret_cast<const char*>(&length), sizeof length);
    auto [ours, theirs] = linked_channels();
    ASSERT_EQ(write(ours.socket(), text.data(), text.size()), std::ssize(text));
    try {
      theirs.receive();
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace opgauge
