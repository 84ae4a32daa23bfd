-- Stores replies, first evicting the oldest until the new ones fit.
-- KEYS: the list of "size:key" in order of arrival, and their total size.
-- ARGV: the limit in bytes, then key, value and seconds to live for each reply.
local OVERHEAD, ROUNDING = 300, 1.25  -- Redis's bookkeeping, and its allocator's size classes
local limit, total = tonumber(ARGV[1]), tonumber(redis.call('GET', KEYS[2]) or 0)
for i = 2, #ARGV, 3 do
    local size = math.ceil(#ARGV[i + 1] * ROUNDING) + OVERHEAD
    if size <= limit then
        while total + size > limit do
            local oldest = redis.call('LPOP', KEYS[1])
            if not oldest then total = 0 break end
            local old_size, old_key = string.match(oldest, '^(%d+):(.*)$')
            redis.call('DEL', old_key)
            total = total - old_size
        end
        redis.call('SET', ARGV[i], ARGV[i + 1], 'EX', ARGV[i + 2])
        redis.call('RPUSH', KEYS[1], size .. ':' .. ARGV[i])
        total = total + size
    end
end
redis.call('SET', KEYS[2], total)
