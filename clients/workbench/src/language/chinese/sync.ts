/** The Sync page. */
export const sync = {
  "{count} conflict waits|{count} conflicts wait": "有 {count} 个冲突待处理",
  "A conflict never stops a sync": "冲突不会中断同步",
  "After each write": "每次写入之后",
  "Encryption key": "加密密钥",
  Failed: "失败",
  "Go on, although it deletes many records here": "即使会删除本机的大量记录也继续",
  "In Settings, choose the scope “One for each project” or “Global”.":
    "请在设置中将范围改为“每个项目一份”或“全局”。",
  Incoming: "收到",
  "Last exchange": "上次交换",
  "Last success": "上次成功",
  "Name a repository that the team can reach. Nothing personal goes there.":
    "请指定团队都能访问的仓库。个人内容不会进入其中。",
  "Not synced yet": "尚未同步",
  "Nothing was deleted. Preview lists them, and lets you go on.":
    "尚未删除任何内容。可在预览中查看并决定是否继续。",
  "One memory on all your machines, and a project's for its team, through Git.":
    "通过 Git 在你的各台机器间同步记忆，并与团队共享项目记忆。",
  "Only when asked": "仅手动",
  "Open Review": "打开审阅",
  Outgoing: "发出",
  Remote: "远程仓库",
  "Review has teammates' entries, and whatever two machines changed differently.":
    "队友的条目，以及两台机器改得不一致的内容，都在审阅页中。",
  "Run this on each machine, with a private Git repository in place of the folder if you have one. From then on, each write is synced.":
    "在每台机器上运行此命令；如有私有 Git 仓库，可用它替换该文件夹。此后每次写入都会同步。",
  "Share this project with a team": "与团队共享此项目",
  Sync: "同步",
  "Sync now": "立即同步",
  "Sync your machines": "同步你的机器",
  "Synced: {counts}": "已同步：{counts}",
  "The remote would delete many records here": "远程仓库将删除本机的大量记录",
  "The sync failed": "同步失败",
  "The team of {project}": "{project} 的团队",
  "This scope cannot be synced": "此范围无法同步",
  "What a sync would do": "同步将做的更改",
  When: "同步时机",
  Working: "正常",
  "Your machines": "你的机器",
  "{count} entry from a teammate waits|{count} entries from teammates wait":
    "有 {count} 个来自队友的条目待批准",
  "{received} received, {sent} sent": "收到 {received} 条，发出 {sent} 条",
  "{received} to receive, {sent} to send": "将接收 {received} 条，发送 {sent} 条",
};
