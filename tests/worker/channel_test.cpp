#include "worker/link/channel.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <cmath>

#include "core/files.hpp"
#include "fuzz/damage.hpp"
#include "fuzz/messages.hpp"
#include "worker/digest.hpp"

namespace opgauge {

// For comparing attributes.
bool operator==(const Tensor& a, const Tensor& b) {
  return digest_of({a}) == digest_of({b});
}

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
  node.attributes["value"] = Tensor::from_doubles(DType::float16, {2}, std::array{-0.0, 0.1});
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

TEST(Channel, RefusesARealWhereAnIntegerBelongs) {
  EXPECT_TRUE(properties::as_received(R"([{"index":1,"call_ms":1e308},[]])"));
  EXPECT_FALSE(properties::as_received(R"([{"call_ms":1,"index":1e308},[]])"));
  EXPECT_FALSE(properties::as_received(R"([{"excluded":[-0.5]},[]])"));
}

TEST(Channel, ADamagedMessageIsAnErrorAndNeverACrash) {
  for (const std::string name : {"answer.bin", "request.bin"}) {
    const std::string sound =
        read_file(OPGAUGE_SOURCE_DIR "/tests/fuzz/seeds/worker_message/" + name, 1 << 20);
    const Message message = properties::as_received(sound).value();
    EXPECT_EQ(properties::readings_as_answer(message), name == "answer.bin" ? 10 : 0);
    EXPECT_EQ(properties::readings_as_request(message), name == "answer.bin" ? 0 : 4);
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
      EXPECT_NO_THROW(properties::worker_message(damaged(sound, seed))) << damaged(sound, seed);
    }
  }
}

}  // namespace
}  // namespace opgauge
