/** Phrases that end with a full stop or a question mark. */
export const sentences = {
  "A Pack is this root in one file, to back it up or to move it.":
    "记忆包把当前根目录存为一个文件，用于备份或迁移。",
  "A Source that is off keeps its data. The last one stays on.":
    "关闭来源不会删除其数据。至少保留一个来源。",
  "A model proposes what to remember, and the server enforces the rules.":
    "由模型提议要记住的内容，由服务器执行规则。",
  "A model wants to make these changes.": "模型希望做出以下更改。",
  "A page cannot name a model or an endpoint. Use `mnemon-server settings set {key} VALUE`.":
    "页面不能指定模型或端点，请使用 `mnemon-server settings set {key} VALUE`。",
  "A page cannot name an endpoint, a program or a path. Use `mnemon-server providers configure {id} KEY=VALUE`.":
    "页面不能指定端点、程序或路径，请使用 `mnemon-server providers configure {id} KEY=VALUE`。",
  "A remote page can manage memory once remoteAccess is trusted-host.":
    "将 remoteAccess 设为 trusted-host 后，远程页面才能管理记忆。",
  "Add what your agent should never have to ask, such as how to run the tests.":
    "添加智能体不该再问的事，比如如何运行测试。",
  "After a pause, the task model looks for things worth keeping.":
    "会话暂停一段时间后，任务模型会查找值得保留的内容。",
  "Agents can keep writing meanwhile.": "导出期间，智能体可以继续写入。",
  "Agents read this to decide what belongs here.": "智能体据此判断哪些内容应存入这里。",
  "Agents will no longer see it. You can undo this from History.":
    "智能体将不再看到它。可在“历史”中撤销。",
  "An empty field takes its default.": "留空的字段使用默认值。",
  "An older one is still running. Restart the server to use the new one.":
    "当前运行的仍是旧版本。重启服务器即可使用新版本。",
  "Archive a document when it is done with. You can restore it from here.":
    "不再需要的文档可以归档，之后可在这里恢复。",
  "Asks the agent to save lasting facts unprompted.": "让智能体主动保存长期有效的事实。",
  "Changes are saved at once, and apply from the next turn.": "更改会立即保存，并从下一轮起生效。",
  "Changing the scope opens another root. No memory is moved.":
    "更改范围会打开另一个根目录，不会迁移记忆。",
  "Checked {examined} of {total} memories.": "已检查 {examined} 条记忆，共 {total} 条。",
  "Choose Save to memory, or let your agent save what it learns.":
    "点击“存入记忆”，或让智能体保存它学到的内容。",
  "Clear the saved key. Otherwise an empty field keeps it.":
    "清除已保存的密钥。否则留空即保持不变。",
  "Delete this space?": "删除这个空间？",
  "Discard your changes?": "放弃你的修改？",
  "Entries in every turn; documents and memories when the agent asks.":
    "条目每轮提供；文档和记忆在智能体需要时提供。",
  "Erase it everywhere. This cannot be undone.": "彻底抹除所有副本。此操作无法撤销。",
  "Every change, who made it, and a way to take it back.": "每一次更改、由谁所做，以及如何撤销。",
  "Global entries follow you into every root.": "全局条目在所有根目录中通用。",
  "Go back to revision {revision}?": "回到修订版 {revision}？",
  "If it was restarted, open the new link that it printed.":
    "如果服务器已重启，请打开它新输出的链接。",
  "It decides what each turn sees, and which tools it gets.":
    "决定每一轮能看到什么、能使用哪些工具。",
  "It is copied whole, the copy is verified, and recall switches to it. Use this to change its Provider.":
    "完整复制并校验后，召回将改用副本。可用于更换提供方。",
  "It is never shown again. Leave it empty to clear it.": "保存后不再显示。留空即清除。",
  "It is only disconnected. Its memories stay with its Provider.":
    "只会断开连接，其中的记忆仍保留在提供方。",
  "It leaves everyday search, and a memory points to it. You can restore it.":
    "它将不再出现在日常搜索中，并留下一条指向它的记忆。可随时恢复。",
  "Its memories and links are copied. Nothing is deleted.":
    "会复制其中的记忆和关联，不会删除任何内容。",
  "Its memories are set aside. You can undo this from History.":
    "其中的记忆会被另行保管。可在“历史”中撤销。",
  "Its settings came with the workspace. Review them with `mnemon-server providers approve {id}`.":
    "它的设置来自工作区。请用 `mnemon-server providers approve {id}` 审核。",
  "Its spaces are hidden. Its settings and its memories are kept.":
    "它的空间将被隐藏，设置和记忆都会保留。",
  "Its text becomes a new revision. The later ones are kept.":
    "它的内容将成为新的修订版，之后的修订版仍会保留。",
  "Keeps what each turn is given short.": "精简每一轮获得的内容。",
  "Limits which Sources a turn may read and write.": "限定每一轮可读写的来源。",
  "Long-term memories, recalled when they are relevant.": "长期记忆，在相关时被召回。",
  "Longer records, such as designs and runbooks, that agents search when they need them.":
    "设计方案、操作手册等较长的记录，智能体在需要时检索。",
  "Memories and their links. The arrow keys move between them, and Enter opens one.":
    "记忆及其关联。用方向键切换，按回车键打开。",
  "Name the people, services and tools of a memory when you save it.":
    "保存记忆时，注明其中涉及的人、服务和工具。",
  "No memory backs this answer.": "这个回答没有记忆作为依据。",
  "Nothing is linked to this memory.": "这条记忆没有关联。",
  "Nothing was done to them. Forget any that no longer hold.":
    "这些记忆未被改动。如有不再成立的，可将其遗忘。",
  "One fact that makes sense on its own.": "一条脱离上下文也能看懂的事实。",
  "Only for an encrypted Pack.": "仅加密的记忆包需要。",
  "Optional. Without it, an encrypted Pack cannot be opened again.":
    "可选。忘记口令后，加密的记忆包将无法打开。",
  "Recall covers the spaces that are switched on.": "召回覆盖所有已启用的空间。",
  "Reject this write?": "拒绝这次写入？",
  "Save a few memories, and their links will appear here.":
    "存入几条记忆后，它们的关联会显示在这里。",
  "Save something, and it will be listed here with an Undo.":
    "保存内容后，会在这里列出，并可撤销。",
  "Separated by commas.": "用逗号分隔。",
  "Separated by commas. Leave it empty for every branch.": "用逗号分隔。留空表示所有分支。",
  "Short entries that your agent sees in every turn.": "智能体每一轮都会看到的简短条目。",
  "Strict leaves them out; Exhaustive keeps them all.": "“严格”会略去它们，“详尽”则全部保留。",
  "Switch off {name}?": "停用 {name}？",
  "The connection broke. History shows whether a change was saved.":
    "连接已中断。可在“历史”中查看更改是否已保存。",
  "The full check found nothing wrong.": "全面检查未发现问题。",
  "The old text is retired, and stays in this memory's versions.":
    "旧内容将停用，并保留在这条记忆的版本中。",
  "The rest is too long to show.": "其余内容过长，未予显示。",
  "The server is not reachable.": "无法连接到服务器。",
  "The setting writeEnabled is false.": "设置项 writeEnabled 为 false。",
  "The task model judges and distils each new memory.": "由任务模型判断并提炼每条新记忆。",
  "The undo is recorded too, and can be undone in turn.": "撤销本身也会被记录，并且可以再次撤销。",
  "Their changes are below. Choose how to go on, then save. Every revision is kept.":
    "对方的修改见下方。选择处理方式后再保存，每个修订版都会保留。",
  "They were never saved, so this cannot be undone.": "这些修改尚未保存，放弃后无法恢复。",
  "This Pack was made on {date}.": "此记忆包生成于 {date}。",
  "Treats all Sources alike, and shares the budget between them.":
    "同等对待所有来源，并在它们之间分配预算。",
  "Try other words, or clear the filters.": "换个说法试试，或清除筛选条件。",
  "Undo all that this turn wrote?": "撤销这一轮写入的全部内容？",
  "What a model writes waits for you in Review.": "模型写入的内容会在“审阅”中等待你批准。",
  "What each turn of an agent was given, read and wrote, in any process on this root.":
    "此根目录下所有进程中，智能体每一轮获得、读取和写入的内容。",
  "What may be wrong, doubled or out of date. Nothing changes until you say so.":
    "可能有误、重复或过时的内容。未经你确认，不会有任何改动。",
  "What your agents remember, where it lives, and how it is doing.":
    "智能体记住了什么、存放在哪里、状况如何。",
  "Where the memories of a space are kept. A service is off until you set it up.":
    "空间中的记忆由提供方保存。外部服务在设置之前处于关闭状态。",
  "Which Provider keeps a space that a model creates.": "模型新建的空间由哪个提供方保存。",
  "Without it, recall matches keywords only.": "关闭后，召回只匹配关键词。",
  "Workspace files that it rests on, separated by commas. A change marks it stale.":
    "它所依据的工作区文件，用逗号分隔。文件变动后会标记为可能过时。",
  "Write down a design or a runbook with New document, or ask your agent to.":
    "点击“新建文档”写下设计方案或操作手册，也可以交给智能体。",
  "You named this folder yourself, so a page cannot leave it.":
    "此文件夹由你指定，页面无法切换到别处。",
  "You see what it would do before anything changes.": "在做出任何更改之前，你会先看到预览。",
  "Your first memory makes one. Add more to keep projects or subjects apart.":
    "存入第一条记忆时会自动创建。也可以多建几个，区分项目或主题。",
  "{count} entry would be archived to make room.|{count} entries would be archived to make room.":
    "为腾出容量，将归档 {count} 个条目。",
  "{dimension} dimensions, {time} ms a query, {percent}% of paraphrases found.":
    "{dimension} 维，每次查询 {time} 毫秒，找到了 {percent}% 的同义句。",
};
