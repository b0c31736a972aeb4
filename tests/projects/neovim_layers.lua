-- Saves a personal memory, then opens the only document and prints its label and its text.
local given = vim.json.decode(arg[1])
vim.opt.runtimepath:append(given.plugin)
vim.cmd.runtime("plugin/mnemon.lua")
require("mnemon").setup({ cmd = given.cmd })

local said, offered
vim.notify = function(message)
  said = message
end
vim.ui.select = function(items, options, choose)
  offered = options.format_item(items[1])
  choose(items[1], 1)
end

vim.cmd("Mnemon! remember I sign commits")
assert(vim.wait(30000, function()
  return said ~= nil
end, 10))
vim.cmd("Mnemon documents")
assert(vim.wait(30000, function()
  return vim.api.nvim_buf_get_name(0) ~= ""
end, 10))
io.write(offered, "\n", table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "\n"))
