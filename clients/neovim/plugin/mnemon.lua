vim.api.nvim_create_user_command("Mnemon", function(call)
  require("mnemon.commands").run(call)
end, {
  desc = "Recall, remember and forget",
  nargs = "+",
  range = true,
  bang = true,
  complete = function(start, line)
    return require("mnemon.commands").complete(start, line)
  end,
})
