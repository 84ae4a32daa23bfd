-- The limiter's ledger: what `LocalLedger` does, in one atomic step on Redis's clock.
-- Running that code here instead would take a lock or a retry for every booking, across all workers.
-- ARGV: "book" and the request as JSON; or "amend", the old and new knowledge, and the pause's end.
local key = KEYS[1]
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local IDLE_S = 60

local state, stored = {}, redis.call('HGETALL', key)
for i = 1, #stored, 2 do state[stored[i]] = stored[i + 1] end

local function exact(number) return string.format('%.6f', number) end

local function keep_until(moment)
    local ms = math.ceil((math.max(moment, now) - now + IDLE_S) * 1000)
    if redis.call('PTTL', key) < ms then redis.call('PEXPIRE', key, ms) end
end

if ARGV[1] == 'amend' then
    if (state.knowledge or ARGV[2]) ~= ARGV[2] then return 0 end
    redis.call('HSET', key, 'knowledge', ARGV[3], 'paused_until', ARGV[4])
    keep_until(tonumber(ARGV[4]))
    return 1
end

local request = cjson.decode(ARGV[2])
local paused_until = tonumber(state.paused_until or 0)
local earliest, clocks, delays = math.max(now - request.slack, math.min(now, paused_until)), {}, {}
local function clock(kind) return clocks[kind] or tonumber(state['clock:' .. kind]) or earliest end

for kind, seconds in pairs(request.corrections) do
    clocks[kind] = math.max(clock(kind), earliest) + seconds
end
if now >= paused_until then
    for i, call in ipairs(request.calls) do
        local start = now
        for kind in pairs(call) do start = math.max(start, clock(kind)) end
        for kind, seconds in pairs(call) do
            clocks[kind] = math.max(clock(kind), earliest, start - request.slack) + seconds
        end
        delays[i] = math.floor((start - now) * 1e6)
    end
end

local since, latest = state.since or exact(now), now
local sent, earned = (state.sent or 0) + #delays, (state.earned or 0) + request.earned
local fields = {'since', since, 'sent', sent, 'earned', earned}
for kind, moment in pairs(clocks) do
    table.insert(fields, 'clock:' .. kind)
    table.insert(fields, exact(moment))
    latest = math.max(latest, moment)
end
redis.call('HSET', key, unpack(fields))
keep_until(latest)
return {exact(now), since, sent, earned, state.knowledge or '{}', delays}
