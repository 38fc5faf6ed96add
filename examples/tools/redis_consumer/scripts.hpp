#pragma once

// The steps that must be atomic, in Lua. A script that fails is not rolled back, so each stores
// before it removes.

namespace consumer::scripts {

/// The group, and also the name of every consumer in it: an entry is claimed by its idle time, and
/// not by its owner.
inline constexpr const char* GROUP = "deadletter";

/// Comes before each of the others. A full server refuses a script only at its first write, so that
/// write is a harmless removal: these scripts move calls, and must go on for the server to empty.
inline constexpr const char* PRELUDE = R"(
local stream, waiting, server, dead, group = KEYS[1], KEYS[2], KEYS[3], KEYS[4], ARGV[1]
redis.call('ZREM', waiting, '')
)";

/// Given the server's run id and the start of its memory, returns the start that consumers agree
/// on. A new group would start with the entries that an older one has already run.
inline constexpr const char* JOIN = R"(
if redis.call('XLEN', stream) > 0 and #redis.call('XINFO', 'GROUPS', stream) > 0 and
    redis.pcall('XPENDING', stream, group).err then
  return redis.error_reply('ERR another group may have run the calls in this stream. Say where to ' ..
    'start, with XGROUP CREATE <stream> ' .. group .. ' <the last id that has been run, or 0>')
end
redis.pcall('XGROUP', 'CREATE', stream, group, '0', 'MKSTREAM')
local known = redis.call('HMGET', server, 'run_id', 'since')
if known[1] == ARGV[2] then return known[2] end
local since = tonumber(known[2] or 0) > tonumber(ARGV[3]) and known[2] or ARGV[3]
redis.call('HSET', server, 'run_id', ARGV[2], 'since', since)
return since
)";

/// Given the time and the lease, returns due copies to the stream, and claims one entry whose lease
/// has lapsed.
inline constexpr const char* TEND = R"(
for _, copy in ipairs(redis.call('ZRANGEBYSCORE', waiting, '-inf', ARGV[2], 'LIMIT', 0, 16)) do
  redis.call('XADD', stream, '*', unpack(cmsgpack.unpack(copy), 5))
  redis.call('ZREM', waiting, copy)
end
local lapsed = redis.call('XPENDING', stream, group, 'IDLE', ARGV[3], '-', '+', 1)[1]
if not lapsed then return {} end
return redis.call('XCLAIM', stream, group, group, 0, lapsed[1])[1] or {lapsed[1]}
)";

/// Given the arguments of REMOVE, a time and the fields of a copy, stores the copy to wait until
/// then.
inline constexpr const char* STORE_COPY = R"(
redis.call('ZADD', waiting, ARGV[4], cmsgpack.pack(ARGV))
)";

/// Given the fields of a letter, stores it.
inline constexpr const char* STORE_LETTER = R"(
redis.call('XADD', dead, '*', unpack(ARGV, 2))
)";

/// Given an entry's id and its origin, acknowledges it. It is deleted too, unless it came from a
/// producer and another group may want it.
inline constexpr const char* REMOVE = R"(
redis.call('XACK', stream, group, ARGV[2])
if ARGV[3] == 'copy' or #redis.call('XINFO', 'GROUPS', stream) == 1 then
  redis.call('XDEL', stream, ARGV[2])
end
)";

/// Returns how many calls are waiting or in hand.
inline constexpr const char* COUNT = R"(
return redis.call('ZCARD', waiting) + redis.call('XPENDING', stream, group)[1]
)";

}  // namespace consumer::scripts
