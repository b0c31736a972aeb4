/** The first steps: connecting an agent, and learning from the past. */
export const start = {
  "After these two steps, memory fills by itself.": "完成这两步后，记忆就会自动积累。",
  Connect: "连接",
  "Connect an agent": "连接智能体",
  "Connect {name}": "连接 {name}",
  "Copy the command": "复制命令",
  "Get started": "开始使用",
  "In a terminal, this connects every agent that is installed:":
    "在终端中运行此命令，可连接所有已安装的智能体：",
  "It is not connected. Run the command on this page to see why.":
    "未能连接。请运行本页的命令查看原因。",
  "It then gets what it needs with each prompt, and saves what it learns.":
    "此后它会随每条提示词获得所需内容，并保存学到的东西。",
  "Its commits and past conversations already hold much of what an agent needs.":
    "项目的提交和过往对话里已有智能体需要的许多信息。",
  "Keep conversations with my agents, and read those on disk":
    "保留我与智能体的对话，并读取磁盘上已有的对话",
  Learn: "学习",
  "Learn from the past": "从过往学习",
  "Learn from this project": "从本项目学习",
  "Memory is added to these files, and a backup is kept beside each.":
    "将在以下文件中加入记忆配置，并在每个文件旁保留备份。",
  "New: {counts}": "新增：{counts}",
  "Nothing new was found": "没有发现新内容",
  "Save a first memory here, or follow the two steps below.":
    "在这里保存第一条记忆，或按下面两步操作。",
  "Start a new session in {name}, and it will have memory.":
    "在 {name} 中开始新会话，它就有记忆了。",
  "Start Codex, and trust the new hooks in /hooks.": "请启动 Codex，并在 /hooks 中信任新的钩子。",
  "The demo gives no commands.": "演示中不提供命令。",
  "This reads the project's commits, your agents' transcripts of it, and Claude Code's memory folder. New ones are then read in the background.":
    "将读取项目的提交、智能体在该项目中的对话记录，以及 Claude Code 的记忆文件夹。之后的新内容会在后台读取。",
  "Your prompts, the final answers and the names of edited files are kept on this machine, without secrets. Sessions lists and erases them.":
    "你的提示词、最终回答和被编辑文件的名称会保存在本机，不含机密。可在会话页中查看和抹除。",
  "{count} commit|{count} commits": "{count} 个提交",
  "{count} note|{count} notes": "{count} 条笔记",
};
