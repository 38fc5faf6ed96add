#pragma once

// The few AMQP methods that the consumer uses, on rabbitmq-c.

#include <deadletter/rabbitmq.hpp>

#include "examples/support/text.hpp"
#include "examples/tools/consumer/program.hpp"

#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp.h>
#include <amqp_tcp_socket.h>
#endif
#include <sys/time.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace consumer {

inline std::string_view text_of(amqp_bytes_t bytes) {
  return {static_cast<const char*>(bytes.bytes), bytes.len};
}

/// rabbitmq-c only reads through the pointer.
inline amqp_bytes_t bytes_of(std::string_view text) {
  return {text.size(), const_cast<char*>(text.data())};
}

inline amqp_table_entry_t text_entry(std::string_view name, std::string_view value) {
  return {bytes_of(name), {AMQP_FIELD_KIND_UTF8, {.bytes = bytes_of(value)}}};
}

/// A message that has not been acknowledged yet.
struct Delivery {
  struct Destroy {
    void operator()(amqp_message_t* content) const {
      amqp_destroy_message(content);
      delete content;
    }
  };

  std::uint64_t tag;
  bool redelivered;
  std::unique_ptr<amqp_message_t, Destroy> message;

  [[nodiscard]] std::vector<amqp_table_entry_t> headers() const {
    if ((message->properties._flags & AMQP_BASIC_HEADERS_FLAG) == 0) return {};
    const amqp_table_t& table = message->properties.headers;
    return {table.entries, table.entries + table.num_entries};
  }
};

/// A connection with one channel, whose publishes are confirmed. After any exception but `Refused`
/// it is of no more use. It sends no heartbeats, because nothing could while a tool runs.
class Channel {
 public:
  Channel(const Address& address, support::Note warn) : warn_(std::move(warn)) {
    amqp_socket_t* const socket = amqp_tcp_socket_new(state());
    if (amqp_socket_open_noblock(socket, address.host.c_str(), address.port, &timeout_) != 0) {
      throw std::runtime_error{
          fmt::format("cannot connect to RabbitMQ at {}, port {}", address.host, address.port)};
    }
    amqp_set_handshake_timeout(state(), &timeout_);
    amqp_set_rpc_timeout(state(), &timeout_);
    const bool is_guest = address.user.empty();
    amqp_table_entry_t blocking{bytes_of("connection.blocked"),
                                {AMQP_FIELD_KIND_BOOLEAN, {.boolean = 1}}};
    amqp_table_entry_t capabilities{bytes_of("capabilities"),
                                    {AMQP_FIELD_KIND_TABLE, {.table = {1, &blocking}}}};
    const amqp_table_t properties{1, &capabilities};
    check(amqp_login_with_properties(
        state(), address.path.empty() ? "/" : address.path.c_str(), 0, AMQP_DEFAULT_FRAME_SIZE, 0,
        &properties, AMQP_SASL_METHOD_PLAIN, is_guest ? "guest" : address.user.c_str(),
        is_guest ? "guest" : address.password.c_str()));
    open();
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() {  // an orderly close delivers the last acknowledgement
    amqp_channel_close(state(), ID, AMQP_REPLY_SUCCESS);
    amqp_connection_close(state(), AMQP_REPLY_SUCCESS);
  }

  /// A quorum queue that exists already keeps its own arguments. RabbitMQ drops a message after 20
  /// deliveries, even if they were only looks, so a queue that `is_ours` alone lifts that limit.
  void declare(const std::string& queue, bool is_ours) {
    std::array arguments{text_entry("x-queue-type", "quorum"),
                         amqp_table_entry_t{bytes_of("x-delivery-limit"),
                                            {AMQP_FIELD_KIND_I32, {.i32 = INT32_MAX}}}};
    amqp_queue_declare(state(), ID, bytes_of(queue), 0, 1, 0, 0,
                       {is_ours ? 2 : 1, arguments.data()});
    const amqp_rpc_reply_t reply = amqp_get_rpc_reply(state());
    const std::string why = complaint(reply);
    if (support::contains(why, "'x-queue-type'")) {
      throw std::runtime_error{fmt::format(
          "RabbitMQ: {} is not a quorum queue. Use another name, or delete it and declare it "
          "again with the argument x-queue-type=quorum",
          queue)};
    }
    if (!support::contains(why, "inequivalent arg 'x-")) return check(reply);
    amqp_channel_close_ok_t closed{};
    check(amqp_send_method(state(), ID, AMQP_CHANNEL_CLOSE_OK_METHOD, &closed));
    open();
  }

  /// How many messages are ready.
  std::uint32_t count(const std::string& queue) {
    amqp_maybe_release_buffers(state());
    const auto* found = amqp_queue_declare(state(), ID, bytes_of(queue), 1, 0, 0, 0, {});
    check(amqp_get_rpc_reply(state()));
    return found->message_count;
  }

  std::optional<Delivery> get(const std::string& queue) {
    amqp_maybe_release_buffers(state());
    const amqp_rpc_reply_t reply = amqp_basic_get(state(), ID, bytes_of(queue), 0);
    check(reply);
    if (reply.reply.id != AMQP_BASIC_GET_OK_METHOD) return std::nullopt;
    const auto got = *static_cast<const amqp_basic_get_ok_t*>(reply.reply.decoded);
    auto message = std::make_unique<amqp_message_t>();
    check(amqp_read_message(state(), ID, message.get(), 0));
    return Delivery{got.delivery_tag, got.redelivered != 0, {message.release(), {}}};
  }

  /// Returns once the broker has confirmed that the copy is in the queue.
  void publish_copy(const Delivery& original, const std::string& queue, std::string_view note) {
    std::vector<amqp_table_entry_t> headers = original.headers();
    std::erase_if(headers, [](const auto& h) { return !dl::rabbitmq::is_copied(text_of(h.key)); });
    if (!leave_room_for_note(headers)) headers.clear();
    headers.push_back(text_entry(dl::broker::NOTE_NAME, note));

    // An expiry would drop the copy, and the broker refuses another user's id.
    amqp_basic_properties_t properties = original.message->properties;
    properties._flags &= ~amqp_flags_t{AMQP_BASIC_EXPIRATION_FLAG | AMQP_BASIC_USER_ID_FLAG};
    properties._flags |= AMQP_BASIC_HEADERS_FLAG | AMQP_BASIC_DELIVERY_MODE_FLAG;
    properties.headers = {static_cast<int>(headers.size()), headers.data()};
    properties.delivery_mode = AMQP_DELIVERY_PERSISTENT;
    constexpr amqp_boolean_t mandatory = 1;  // or a publish to no queue would be confirmed too
    check(amqp_basic_publish(state(), ID, amqp_empty_bytes, bytes_of(queue), mandatory, 0,
                             &properties, original.message->body));

    const amqp_method_t answer = await_answer();
    if (answer.id == AMQP_BASIC_ACK_METHOD) return;
    if (answer.id == AMQP_BASIC_NACK_METHOD) {
      throw Refused{"RabbitMQ: " + queue + " refuses messages"};
    }
    check({AMQP_RESPONSE_SERVER_EXCEPTION, answer, 0});
  }

  void acknowledge(const Delivery& delivery) {
    check(amqp_basic_ack(state(), ID, delivery.tag, 0));
  }

 private:
  static constexpr amqp_channel_t ID = 1;

  /// A message's properties must all fit in one frame.
  static bool leave_room_for_note(std::vector<amqp_table_entry_t>& headers) {
    if (headers.empty()) return true;
    std::string space(AMQP_DEFAULT_FRAME_SIZE - 2 * dl::broker::MAX_NOTE_SIZE, '\0');
    amqp_table_t table{static_cast<int>(headers.size()), headers.data()};
    std::size_t used = 0;
    return amqp_encode_table({space.size(), space.data()}, &table, &used) == AMQP_STATUS_OK;
  }

  static std::string complaint(const amqp_rpc_reply_t& reply) {
    if (reply.reply_type != AMQP_RESPONSE_SERVER_EXCEPTION) {
      return amqp_error_string2(reply.library_error);
    }
    const void* const method = reply.reply.decoded;
    switch (reply.reply.id) {
      case AMQP_CONNECTION_CLOSE_METHOD:
        return std::string{
            text_of(static_cast<const amqp_connection_close_t*>(method)->reply_text)};
      case AMQP_CHANNEL_CLOSE_METHOD:
        return std::string{text_of(static_cast<const amqp_channel_close_t*>(method)->reply_text)};
      case AMQP_BASIC_RETURN_METHOD: return "a queue has been deleted";
      default: return "an unexpected reply";
    }
  }

  static void check(const amqp_rpc_reply_t& reply) {
    if (reply.reply_type == AMQP_RESPONSE_NORMAL) return;
    throw std::runtime_error{"RabbitMQ: " + complaint(reply)};
  }
  static void check(int status) {
    if (status != AMQP_STATUS_OK) check({AMQP_RESPONSE_LIBRARY_EXCEPTION, {}, status});
  }

  /// A server that is short of memory or disk stores the message late. Giving up on it would leave
  /// both the copy and a redelivery in doubt, so that wait has no limit.
  amqp_method_t await_answer() {
    for (bool blocked = false;;) {
      amqp_frame_t frame{};
      check(amqp_simple_wait_frame_noblock(state(), &frame, blocked ? nullptr : &timeout_));
      const amqp_method_t method =
          frame.frame_type == AMQP_FRAME_METHOD ? frame.payload.method : amqp_method_t{};
      blocked = method.id == AMQP_CONNECTION_BLOCKED_METHOD;
      if (!blocked && method.id != AMQP_CONNECTION_UNBLOCKED_METHOD) return method;
      if (blocked) warn_("RabbitMQ is short of memory or disk, and takes no messages; waiting");
    }
  }

  void open() {
    amqp_channel_open(state(), ID);
    check(amqp_get_rpc_reply(state()));
    amqp_confirm_select(state(), ID);
    check(amqp_get_rpc_reply(state()));
  }

  [[nodiscard]] amqp_connection_state_t state() const { return state_.get(); }

  support::Note warn_;
  timeval timeout_{60, 0};
  std::unique_ptr<amqp_connection_state_t_, decltype(&amqp_destroy_connection)> state_{
      amqp_new_connection(), &amqp_destroy_connection};
};

}  // namespace consumer
