-- Gives each user a profile, friends and scores. This runs before the timing.
for user = 1, tonumber(ARGV[1]) do
  local profile, friends, scores = {}, {}, {}
  for item = 1, 100 do
    profile[2 * item - 1], profile[2 * item] = "field" .. item, (user * item) % 1009
    friends[item] = (user + 7 * item) % 1000
    scores[2 * item - 1], scores[2 * item] = (user * 31 + item * item) % 997, "game" .. item
  end
  redis.call("HSET", "profile:" .. user, unpack(profile))
  redis.call("SADD", "friends:" .. user, unpack(friends))
  redis.call("ZADD", "scores:" .. user, unpack(scores))
end
