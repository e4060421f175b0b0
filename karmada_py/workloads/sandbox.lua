-- Builds the world that a user's script sees: no files, no loading of code, no debug library and no Python objects.
local host, seconds = ...
local deadline = os.clock() + seconds
local clock, raw_pcall = os.clock, pcall

local function check_time()
  if clock() > deadline then error("the script ran for more than " .. seconds .. " s", 0) end
end

-- A pattern is matched in C, where the hook cannot interrupt it, so refuse those that could backtrack for minutes.
for _, name in ipairs({ "find", "match", "gmatch", "gsub" }) do
  local search, gsub = string[name], string.gsub
  string[name] = function(text, pattern, ...)
    if not (name == "find" and select(2, ...)) then
      local _, repeats = gsub(gsub(pattern, "%%.", ""), "[*+?-]", "")
      local length, steps = #tostring(text), 1
      for count = 1, repeats do steps = steps * (length + count) / count end
      if steps * (length + 1) > 2e10 then error("this pattern could take too long on a text of this length", 2) end
    end
    check_time()
    return search(text, pattern, ...)
  end
end
local rep = string.rep
string.rep = function(text, times) return text == "" and "" or rep(text, times) end
string.dump, string.gfind = nil, nil

local kube = {}
for name, call in pairs(host) do
  kube[name] = function(...)
    local worked, result = raw_pcall(call, ...)
    if not worked then error("kube." .. name .. ": " .. tostring(result), 2) end
    return result
  end
end

local function in_time(...)
  check_time() -- Or a script could catch the hook's error and carry on.
  return ...
end

local world = {
  assert = assert, error = error, ipairs = ipairs, next = next, pairs = pairs, select = select, tonumber = tonumber,
  tostring = tostring, type = type, unpack = unpack, math = math, string = string, table = table, kube = kube,
  os = { time = os.time, date = os.date },
  print = function() end,
  pcall = function(...) return in_time(raw_pcall(...)) end,
  require = function(name) return name == "kube" and kube or error("only the module kube can be required", 2) end,
}

return function(source, entry, ...)
  if source:byte(1) == 27 then error("compiled chunks are not accepted", 0) end
  local chunk = assert(loadstring(source, "=script"))
  debug.sethook(check_time, "", 1000)
  setfenv(chunk, world)()
  if type(world[entry]) ~= "function" then error("the script defines no function " .. entry, 0) end
  local first, second = world[entry](...)
  debug.sethook()
  return { first, second }
end
