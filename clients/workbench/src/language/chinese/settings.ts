/** The Settings page, and what the server says of our own Providers and parts in their forms. */
export const settings = {
  "Earlier conversations in this project, with any agent.": "此项目中与各个智能体的过往对话。",
  "The commit messages of the open branch.": "当前分支的提交说明。",
  "Importing this Pack would change nothing": "导入此记忆包不会带来任何更改",
  "In bytes, or such as 20 KB. Lowering it deletes nothing.":
    "以字节计，也可写成 20 KB。调低不会删除任何内容。",
  "It is chosen for Placement, so models can create no space until you choose another.":
    "它已被选为存放位置；在你另选之前，模型无法新建空间。",
  "It is saved, but an option that this server was started with overrides it.":
    "已保存，但被服务器启动时的选项覆盖。",
  "Models cannot create a space": "模型无法新建空间",
  "No Provider that is chosen here is on. Choose another, or set it up in Providers.":
    "这里选中的提供方均未开启。请另选一个，或在“提供方”中设置它。",
  "Nothing was imported: this Pack has nothing new": "未导入任何内容：此记忆包没有新内容",
  "Passphrase again": "再次输入口令",
  "The two passphrases differ.": "两次输入的口令不一致。",
  "Tick at least one part.": "请至少勾选一项。",
  "Type a size, such as 20000 or 20 KB.": "请输入大小，例如 20000 或 20 KB。",
  "Type a whole number.": "请输入整数。",

  "A SQLite file in the storage root for each space.": "每个空间是存储根目录中的一个 SQLite 文件。",
  "A local JSON file of facts, shared with dsh-mnemon.":
    "保存事实的本地 JSON 文件，与 dsh-mnemon 共用。",
  "A tree of knowledge that the program `brv` curates.": "由程序 `brv` 维护的知识树。",
  "Banks of facts that a model extracts and links.": "由模型提取并关联事实的记忆库。",
  "Conclusions that an agent holds about a user.": "智能体对用户得出的结论。",
  "Documents, and memories that a model draws from them.": "文档，以及模型从中提取的记忆。",
  "Markdown memories in a context database.": "上下文数据库中的 Markdown 记忆。",
  "Spaces that a team shares, in PostgreSQL with pgvector.":
    "团队共用的空间，存放在带 pgvector 的 PostgreSQL 中。",
  "The Mem0 platform, or a self-hosted server.": "Mem0 平台，或自行部署的服务器。",
  "Typed memories in projects.": "按项目存放的分类记忆。",

  Account: "账户",
  "Actor peer": "执行方",
  Agent: "智能体",
  "Agent peer": "智能体一方",
  Bank: "记忆库",
  Connections: "连接数",
  Database: "数据库",
  Folder: "文件夹",
  Host: "主机",
  "Least trust": "最低可信度",
  "Memory folder": "记忆文件夹",
  Mode: "模式",
  Namespace: "命名空间",
  Password: "密码",
  Port: "端口",
  Program: "程序",
  Project: "项目",
  "Recall budget": "召回预算",
  Rerank: "重排序",
  TLS: "TLS",
  "Timeout (ms)": "超时（毫秒）",
  User: "用户",
  "User peer": "用户一方",

  "A name, an address, or the folder of a socket.": "名称、地址或套接字所在的文件夹。",
  "A subset of them; `[]` is read-only.": "其中的一部分；`[]` 表示只读。",
  "Absolute, or relative to the storage root.": "绝对路径，或相对于存储根目录的路径。",
  "By default the key's own.": "默认为密钥所属的用户。",
  "By default, the `durable-evidence` Sources.": "默认为 `durable-evidence` 类来源。",
  "Ends the guidance.": "附在指引的末尾。",
  "How long one statement, or the wait for another writer, may take.":
    "单条语句或等待其他写入方的最长时间。",
  "If empty, ~/.pgpass is read.": "留空则读取 ~/.pgpass。",
  "If not the default.": "不用默认文件夹时填写。",
  "If there are several.": "有多个账户时填写。",
  "In order of priority; by default, all those of the built-in roles.":
    "按优先级排列；默认为所有内置角色的来源。",
  "It must exist already.": "必须已经存在。",
  "Less trusted facts are hidden.": "可信度更低的事实会被隐藏。",
  "On the platform only.": "仅适用于平台。",
  "Signed in by yourself.": "需由你自行登录。",
  "The API's base URL.": "API 的基础 URL。",
  "The most that one process holds, beside the one that listens for changes.":
    "单个进程最多持有的连接数，不含监听更改的那一个。",
  "The role to connect as.": "连接时使用的角色。",
  "The server's port.": "服务器的端口。",
  "Those whose entries go in the Wake; by default, the `working-context` ones.":
    "其条目每轮都会提供的来源；默认为 `working-context` 类来源。",
  "`*` for any.": "`*` 表示任意。",
  "`*` lists all.": "`*` 列出全部。",
  "`auto` is verify-full across a network, and prefer on this machine.":
    "`auto` 在跨网络时为 verify-full，在本机上为 prefer。",
};
