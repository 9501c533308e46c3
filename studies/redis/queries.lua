-- The timed work: look-ups in every user's data, with a checksum of their answers.
local sum = 0
for user = 1, tonumber(ARGV[1]) do
  for item = 1, 100, 4 do
    local field = redis.call("HGET", "profile:" .. user, "field" .. item) or 0
    local friend = redis.call("SISMEMBER", "friends:" .. user, 10 * item)
    local score = redis.call("ZSCORE", "scores:" .. user, "game" .. item) or 0
    sum = (sum * 31 + field + friend + score) % 1000000007
  end
end
return "checksum " .. sum
