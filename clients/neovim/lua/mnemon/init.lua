-- The connection: one server for each project, on Neovim's own LSP client.
local M = {}

M.options = { cmd = { "mnemon-server" }, settings = {}, attach = true, code_lens = true }

local function is_file(buffer)
  return vim.bo[buffer].buftype == "" and vim.api.nvim_buf_get_name(buffer) ~= ""
end

-- A document opens from the storage root, and belongs with the project that opened it.
local function root_of(buffer)
  return vim.b[buffer].mnemon_root or is_file(buffer) and vim.fs.root(buffer, ".git") or vim.fn.getcwd()
end

local function show_lenses(client, buffer)
  if vim.lsp.codelens.enable then
    vim.lsp.codelens.enable(true, { bufnr = buffer })
  else -- Neovim 0.11 refreshes only when told to
    vim.api.nvim_create_autocmd({ "BufEnter", "BufWritePost" }, {
      group = vim.api.nvim_create_augroup(("mnemon.%d.%d"):format(client.id, buffer), {}),
      buffer = buffer,
      callback = function()
        vim.lsp.codelens.refresh({ bufnr = buffer })
      end,
    })
    vim.lsp.codelens.refresh({ bufnr = buffer })
  end
end

local function refresh_lenses(err, result, context)
  if not vim.lsp.codelens.enable then
    for buffer in pairs(M.options.code_lens and vim.lsp.get_client_by_id(context.client_id).attached_buffers or {}) do
      vim.lsp.codelens.refresh({ bufnr = buffer })
    end
    return vim.NIL
  end
  -- Neovim 0.12 takes the spent timer of a buffer's last edit for a pending request, and would
  -- ignore every refresh of a buffer that was ever edited.
  for _, lenses in pairs(vim.tbl_get(vim.lsp, "_capability", "all", "codelens", "active") or {}) do
    if lenses.timer and lenses.timer:is_closing() then
      lenses.timer = nil
    end
  end
  return vim.lsp.handlers[context.method](err, result, context)
end

local function start(buffer, attach)
  local id = vim.lsp.start({
    name = "mnemon",
    cmd = M.options.cmd,
    root_dir = root_of(buffer),
    init_options = M.options.settings,
    capabilities = vim.tbl_deep_extend("force", vim.lsp.protocol.make_client_capabilities(), {
      workspace = { codeLens = { refreshSupport = true } },
    }),
    handlers = { ["workspace/codeLens/refresh"] = refresh_lenses },
    on_attach = M.options.code_lens and show_lenses or nil,
  }, { bufnr = buffer, attach = attach })
  return id and vim.lsp.get_client_by_id(id)
end

function M.is_installed()
  return vim.fn.executable(M.options.cmd[1]) == 1
end

--- The current buffer's client, started if need be. Else nil and the reason.
function M.client()
  if not M.is_installed() then
    return nil, M.options.cmd[1] .. " is not on PATH. See :help mnemon-install"
  end
  local client = start(vim.api.nvim_get_current_buf(), false)
  local ready = client and vim.wait(10000, function()
    return client.initialized or client:is_stopped()
  end, 5)
  if not ready or not client.initialized then
    return nil, "The server did not start. See " .. vim.lsp.log.get_filename()
  end
  return client
end

--- Call any method of the protocol. A refusal is shown to the user.
function M.request(method, params, on_result)
  local client, reason = M.client()
  if not client then
    return vim.notify("mnemon: " .. reason, vim.log.levels.ERROR)
  end
  client:request(method, params, function(refusal, result)
    if refusal then
      vim.notify("mnemon: " .. refusal.message, vim.log.levels.ERROR)
    else
      on_result(result, client)
    end
  end)
end

function M.setup(options)
  M.options = vim.tbl_extend("force", M.options, options or {})
  local function attach(buffer)
    if M.options.attach and is_file(buffer) and M.is_installed() then
      start(buffer, true)
    end
  end
  vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile" }, {
    group = vim.api.nvim_create_augroup("mnemon", {}),
    callback = function(event)
      attach(event.buf)
    end,
  })
  vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded):each(attach)
end

return M
