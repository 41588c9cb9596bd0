#include "worker/link/channel.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <cmath>
#include <future>

#include "core/blocks.hpp"
#include "core/files.hpp"
#include "core/random.hpp"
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
  const Descriptor window = make_channel_window();
  return {Channel(Descriptor(sockets[0]), window), Channel(Descriptor(sockets[1]), window)};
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

Tensor random_bytes(std::int64_t count) {
  Tensor bytes(DType::uint8, {count});
  fill_with_words(bytes, by_index([=](std::int64_t i) { return random_bits(count, i); }));
  return bytes;
}

TEST(Channel, CarriesTensorsOfAnySizeThereAndBack) {
  constexpr std::int64_t mebibyte = 1 << 20;
  auto channels = linked_channels();
  Channel& ours = channels.first;
  auto echo = std::async(std::launch::async, [&theirs = channels.second] {
    while (const auto message = theirs.receive()) theirs.send(*message);
  });
  for (const std::int64_t bytes : {mebibyte, 4 * mebibyte, 5 * mebibyte, 13 * mebibyte}) {
    for (const std::int64_t more : {-1, 0, 1}) {
      const Tensors tensors = {random_bytes(1000), std::nullopt, random_bytes(0),
                               random_bytes(bytes + more - 1000)};
      ours.send({{}, tensors});
      EXPECT_EQ(digest_of(ours.receive().value().tensors), digest_of(tensors)) << bytes + more;
    }
  }
  shutdown(ours.socket(), SHUT_RDWR);
}

TEST(Channel, ReceivesIntoAHomeThatFits) {
  const Tensors sent = {random_bytes(8), random_bytes(9)};
  const Tensors homes = {Tensor(DType::uint8, {8}), Tensor(DType::uint8, {8})};
  auto [ours, theirs] = linked_channels();
  ours.send({{}, sent});
  const Tensors received = theirs.receive([] {}, homes).value().tensors;
  EXPECT_EQ(digest_of(received), digest_of(sent));
  EXPECT_EQ(received[0]->data(), homes[0]->data());
  EXPECT_NE(received[1]->data(), homes[1]->data());
}

TEST(Channel, ItsWindowCannotBeTakenAway) {
  EXPECT_NE(ftruncate(make_channel_window().get(), 0), 0);
}

TEST(Channel, RefusesARealWhereAnIntegerBelongs) {
  const Json choice = VariantChoice{};
  const auto read_with = [&](const Json& changes) {
    Json changed = choice;
    changed.update(changes);
    return changed.get<VariantChoice>();
  };
  EXPECT_EQ(read_with({{"index", 3}}).index, 3);
  EXPECT_THROW(read_with({{"index", 1e308}}), Error);
  EXPECT_THROW(read_with({{"excluded", {-0.5}}}), Error);
  EXPECT_THROW(Json(1e308).get<Placement>(), Error);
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
