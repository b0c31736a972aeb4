-- The verbs of :Mnemon. Stored text only ever goes into plain buffers, labels and messages.
local request = require("mnemon").request

local M = {}
local verbs = {}

local function label(text, record)
  local line = vim.fn.strtrans(vim.fn.strcharpart((text:gsub("[%s%z]+", " ")), 0, 200))
  return (record.layer == "personal" and "[personal] " or "") .. (record.stale and "[stale] " or "") .. line
end

local function show(text)
  vim.lsp.util.open_floating_preview(vim.split(text, "\n"), "", { border = "rounded" })
end

-- vim.ui.select is whichever picker the user has set up.
local function pick(prompt, items, format, on_choice)
  if #items == 0 then
    return vim.notify("mnemon: Nothing matches.")
  end
  vim.ui.select(items, { prompt = prompt, kind = "mnemon", format_item = format }, function(item)
    if item then
      on_choice(item)
    end
  end)
end

local function find(query, search, list, on_items)
  request(query == "" and list or search, query == "" and {} or { query = query }, function(found, client)
    on_items(found.results or found.items, client)
  end)
end

local function pick_memory(prompt, query, on_choice)
  find(query, "recall", "memories.list", function(memories)
    pick(prompt, memories, function(memory)
      return label(memory.content, memory)
    end, on_choice)
  end)
end

function verbs.recall(query)
  pick_memory("Recall", query, function(memory)
    show(("%s\n\n%s, %s, %s"):format(memory.content, memory.spaceId, memory.createdAt, memory.id))
  end)
end

function verbs.forget(query)
  pick_memory("Forget", query, function(memory)
    request("forget", { id = memory.id, spaceId = memory.spaceId }, function(result)
      vim.notify("mnemon: Forgotten. To undo: mnemon-server undo " .. result.operationId)
    end)
  end)
end

function verbs.remember(text, call)
  local params = { content = text, everywhere = call.bang or nil }
  if call.range > 0 then
    local lines = vim.api.nvim_buf_get_lines(0, call.line1 - 1, call.line2, true)
    params.content = text ~= "" and text or vim.trim(table.concat(lines, "\n"))
    local client, file = require("mnemon").client(), vim.api.nvim_buf_get_name(0)
    local is_file = vim.bo.buftype == "" and file ~= ""
    local path = client and is_file and vim.fs.relpath(client.root_dir, file)
    params.sourcePaths = path and { path } or nil
  end
  request("remember", params, function(result)
    local lines = { result.action == "skipped" and "mnemon: Already remembered." or "mnemon: Remembered." }
    for _, memory in ipairs(result.conflicts) do
      table.insert(lines, "It may contradict: " .. label(memory.content, memory))
    end
    vim.notify(table.concat(lines, "\n"))
  end)
end

function verbs.documents(query)
  find(query, "documents.search", "documents.list", function(documents)
    pick("Documents", documents, function(document)
      return label(document.title .. ": " .. (document.excerpt or document.description), document)
    end, function(document)
      request("status", {}, function(status, client)
        local root = document.layer == "personal" and status.personalRoot or status.storageRoot
        local buffer = vim.fn.bufadd(vim.fs.joinpath(root, document.path))
        vim.b[buffer].mnemon_root = client.root_dir
        vim.bo[buffer].modeline = false -- a model may have written the text
        vim.bo[buffer].buflisted = true
        vim.cmd.buffer({ buffer, mods = { hide = true } })
      end)
    end)
  end)
end

function verbs.status()
  request("status", {}, function(status)
    local lines = { "Root: " .. status.storageRoot, "Model: " .. status.embedding.state }
    if status.project then
      table.insert(lines, 1, "Project: " .. label(status.project.name, {}))
    end
    for _, space in ipairs(status.spaces) do
      local inactive = space.active and "" or " (inactive)"
      table.insert(lines, ("Space %s: %s memories%s"):format(label(space.name, space), space.count or "?", inactive))
    end
    for _, problem in ipairs(status.problems) do
      table.insert(lines, "Problem: " .. problem.message)
    end
    show(table.concat(lines, "\n"))
  end)
end

function M.complete(start, line)
  if line:match("Mnemon%s+%S+%s") then
    return {}
  end
  local names = vim.tbl_filter(function(name)
    return vim.startswith(name, start)
  end, vim.tbl_keys(verbs))
  table.sort(names)
  return names
end

function M.run(call)
  local name, text = call.args:match("^(%S+)%s*(.*)$")
  if not verbs[name] then
    return vim.notify("mnemon: Use one of " .. table.concat(M.complete("", ""), ", "), vim.log.levels.ERROR)
  end
  verbs[name](text, call)
end

return M
