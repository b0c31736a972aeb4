/** The search over everything. */
export const search = {
  Author: "作者",
  "Changed files": "变更的文件",
  Commit: "提交",
  "Entries, memories, documents, sessions and commits, best first.":
    "条目、记忆、文档、会话和提交，按相关度排序。",
  "Every project": "每个项目",
  Search: "搜索",
  "Search everything": "搜索全部内容",
  "Searching every project…": "正在搜索每个项目…",
  Session: "会话",
  "Try other words.": "请换些词试试。",
  Where: "搜索范围",
};
