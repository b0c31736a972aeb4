/** Phrases of the Status page. */
export const status = {
  "Agents get nothing from a Source that is off. Its data is kept.":
    "智能体不会从已关闭的来源获得任何内容，其数据仍会保留。",
  "Backups and deleted data": "备份和已删除的数据",
  Checking: "检查中",
  Failing: "故障",
  "Switched off: {names}": "已关闭：{names}",
  "Text that you typed here and did not save.": "你在这里输入但尚未保存的文本。",
  "The review of a session failed": "某个会话的回顾失败",
  "They take room until you delete them by hand.": "在你手动删除之前，它们会一直占用磁盘。",
  Unknown: "未知",
  "Unsaved drafts": "未保存的草稿",
};
