// Runs tool calls from a RabbitMQ quorum queue.

#include <deadletter/rabbitmq.hpp>

#include "examples/support/text.hpp"
#include "examples/tools/consumer/program.hpp"
#include "examples/tools/rabbitmq_consumer/channel.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace consumer {
namespace {

namespace rabbitmq = dl::rabbitmq;

/// A queue that is emptied once a period, of the messages that it holds at that moment.
struct Sweep {
  std::string queue;
  dl::Milliseconds period;
  dl::SteadyTime next{};
  std::uint32_t left = 0;
};

class RabbitMq final : public Broker {
 public:
  RabbitMq(Address address, const std::string& queue, support::Note warn)
      : address_(std::move(address)), queue_(queue), warn_(std::move(warn)) {
    support::require(!queue.empty() && queue.size() <= 200, "--queue must have 1 to 200 bytes");
    sweeps_.push_back({queue, rabbitmq::WAIT_PERIODS.front()});
    for (const dl::Milliseconds period : rabbitmq::WAIT_PERIODS) {
      sweeps_.push_back({rabbitmq::wait_queue(queue, period), period});
    }
    connect();
  }

  /// With basic.get, because a subscription would put a second message in hand.
  std::optional<Message> receive() override {
    // If the last message was not settled, a new connection gives it back to the broker.
    if (!std::exchange(is_sound_, false)) connect();
    // Queues take turns by time, so that slow calls in one cannot starve the others.
    if (std::chrono::steady_clock::now() < turn_ends_) take_from(sweeps_[turn_]);
    for (std::size_t tried = 0; tried < sweeps_.size() && !in_hand_; ++tried) {
      turn_ = (turn_ + 1) % sweeps_.size();
      turn_ends_ = std::chrono::steady_clock::now() + rabbitmq::WAIT_PERIODS.front();
      take_from(sweeps_[turn_]);
    }
    if (!in_hand_) {
      is_sound_ = true;
      std::this_thread::sleep_until(std::ranges::min_element(sweeps_, {}, &Sweep::next)->next);
      return std::nullopt;
    }
    rabbitmq::Message message{.redelivered = in_hand_->redelivered};
    for (const amqp_table_entry_t& header : in_hand_->headers()) {
      if (text_of(header.key) != dl::broker::NOTE_NAME) continue;
      const bool is_text =
          header.value.kind == AMQP_FIELD_KIND_UTF8 || header.value.kind == AMQP_FIELD_KIND_BYTES;
      message.note = is_text ? text_of(header.value.value.bytes) : "damaged";
    }
    return Message{std::string{text_of(in_hand_->message->body)}, rabbitmq::arrival(message)};
  }

  std::optional<dl::Reason> put_back(const dl::broker::Note& note, dl::Repeat repeat) override try {
    const dl::Milliseconds period = rabbitmq::wait_period(
        std::chrono::ceil<dl::Milliseconds>(note.wake - std::chrono::system_clock::now()));
    channel_->publish_copy(*in_hand_, rabbitmq::wait_queue(queue_, period),
                           dl::broker::retry_note(note));
    remove();
    return std::nullopt;
  } catch (const Refused&) {
    // Letting go each time would use up the deliveries after which RabbitMQ drops a message. But a
    // refused copy may have been stored after all, so an unsafe call must come back once, in doubt.
    if (repeat == dl::Repeat::unsafe) throw;
    return dl::Reason::queue_limit;
  }

  void store_letter(const dl::Decision& decision, const dl::Attempts& attempts) override {
    channel_->publish_copy(*in_hand_, rabbitmq::dead_letter_queue(queue_),
                           dl::broker::letter_note(decision, attempts));
  }

  void remove() override {
    channel_->acknowledge(*in_hand_);
    in_hand_.reset();
    is_sound_ = true;
  }

  bool is_empty() override {
    return std::ranges::all_of(
        sweeps_, [&](const Sweep& sweep) { return channel_->count(sweep.queue) == 0; });
  }

 private:
  void connect() {
    in_hand_.reset();
    channel_.emplace(address_, warn_);
    for (const Sweep& sweep : sweeps_) channel_->declare(sweep.queue, sweep.queue != queue_);
    channel_->declare(rabbitmq::dead_letter_queue(queue_), true);
  }

  void take_from(Sweep& sweep) {
    const dl::SteadyTime now = std::chrono::steady_clock::now();
    if (sweep.left == 0 && now >= sweep.next) {
      sweep.left = channel_->count(sweep.queue);
      sweep.next = now + sweep.period;
    }
    if (sweep.left == 0) return;
    in_hand_ = channel_->get(sweep.queue);
    sweep.left = in_hand_ ? sweep.left - 1 : 0;
  }

  Address address_;
  std::string queue_;
  support::Note warn_;
  std::vector<Sweep> sweeps_;
  std::size_t turn_ = 0;
  dl::SteadyTime turn_ends_;
  std::optional<Channel> channel_;
  std::optional<Delivery> in_hand_;
  bool is_sound_ = true;
};

}  // namespace
}  // namespace consumer

int main(int argc, char** argv) {
  std::string url;
  std::string queue;
  return consumer::run(argc, argv, "a RabbitMQ quorum queue",
                       {{"--broker", &url, "amqp://USER:PASSWORD@HOST:PORT/VHOST"},
                        {"--queue", &queue, "The queue. Letters go to NAME.dead"}},
                       [&](const consumer::Settings& settings) {
                         return std::make_unique<consumer::RabbitMq>(
                             consumer::parse_address(url, "amqp", AMQP_PROTOCOL_PORT), queue,
                             settings.warn);
                       });
}
