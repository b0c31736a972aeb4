-- A user's session in headless Neovim. The test passes the server's command and settings as JSON.
local given = vim.json.decode(arg[1])
vim.opt.runtimepath:append(given.plugin)
vim.cmd.runtime("plugin/mnemon.lua")
require("mnemon").setup({ cmd = given.cmd, settings = given.settings })

local messages, offered = {}, {}
vim.notify = function(message)
  table.insert(messages, message)
end
vim.ui.select = function(items, options, choose)
  offered = vim.tbl_map(options.format_item, items)
  choose(items[1], 1)
end

local function on_screen()
  local lines = vim.deepcopy(messages)
  for _, window in ipairs(vim.api.nvim_list_wins()) do
    vim.list_extend(lines, vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, true))
  end
  return table.concat(lines, "\n")
end

local function expect(text, action)
  messages = {}
  vim.cmd("silent! fclose!")
  if type(action) == "string" then
    vim.cmd(action)
  else
    action()
  end
  local appeared = vim.wait(30000, function()
    return on_screen():find(text, 1, true) ~= nil
  end, 10)
  assert(appeared, ("%q never appeared in:\n%s"):format(text, on_screen()))
end

local function await_lens(title)
  local function lenses()
    return vim.inspect(vim.lsp.codelens.get(vim.lsp.codelens.enable and { bufnr = 0 } or 0))
  end
  local appeared = vim.wait(30000, function()
    return lenses():find(title, 1, true) ~= nil
  end, 10)
  assert(appeared, ("%q never appeared in:\n%s"):format(title, lenses()))
end

-- Neovim asks by itself on attaching and after an edit. A lens must appear without that help.
local function await_lens_request()
  local answered = false
  vim.api.nvim_create_autocmd("LspRequest", {
    callback = function(event)
      local request = event.data.request
      answered = request.method == "textDocument/codeLens" and request.type == "complete"
      return answered
    end,
  })
  if not vim.lsp.codelens.enable then
    vim.cmd.doautocmd("BufEnter")
  end
  assert(vim.wait(30000, function()
    return answered
  end, 10))
end

vim.cmd.edit("holds.py")
await_lens_request()
expect("Remembered.", "Mnemon remember Ferries leave at noon | 雪 %s.")
expect("Ferries leave at noon | 雪 %s.", "Mnemon recall ferries")
expect("Nothing matches.", "Mnemon recall violin varnish")
expect("must not be blank", "Mnemon remember")
expect("Remembered.", "2Mnemon remember")
expect("agreed with the harbour", function()
  vim.fn.search("HOLD_MINUTES")
  vim.lsp.buf.hover()
end)
await_lens("Memory: # Renewed")
vim.api.nvim_buf_set_lines(0, 2, 2, true, { "# Void after a storm." })
await_lens_request()
expect("Remembered.", "3Mnemon remember")
await_lens("Memory: # Void")
vim.bo.modified = false
expect("Forgotten.", "Mnemon forget obsolete")
assert(vim.deep_equal(offered, { "An obsolete note." }), vim.inspect(offered))
expect("4 memories", "Mnemon status")

expect("Drain the queue.", "Mnemon documents queue")
vim.cmd("silent %s/Drain/Pause/ | silent write")
assert(#vim.lsp.get_clients({ name = "mnemon" }) == 1)

assert(vim.deep_equal(vim.fn.getcompletion("Mnemon re", "cmdline"), { "recall", "remember" }))
expect("OK mnemon-server", "silent checkhealth mnemon")
vim.fn.mkdir("doc")
vim.uv.fs_copyfile(given.plugin .. "/doc/mnemon.txt", "doc/mnemon.txt")
vim.cmd.helptags("doc")
assert(vim.fn.readblob("doc/tags"):find(":Mnemon"))
