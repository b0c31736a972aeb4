/** Phrases of the Runtime page. */
export const runtime = {
  "Any importance": "任意重要性",
  "Bring back": "移回",
  "Facts for all projects": "所有项目通用的事实",
  "In every turn": "每轮可见",
  "It takes the entries that no space can, and rules from instruction files.":
    "没有空间可接收的条目，以及来自指令文件的规则，都存放在这里。",
  "It holds no entries": "其中没有条目",
  "Moved to a space": "已移入空间的条目",
  "Local archive": "本地归档",
  "Moved out": "已移出",
  "No entry has moved to a space": "没有条目移入空间",
  Pin: "固定",
  "Pin it, so that it never moves out": "固定它，使其永不移出",
  Pinned: "已固定",
  "Remove this entry?|Remove {count} entries?": "移除此条目？|移除这 {count} 个条目？",
  "Saved. A model merged these entries to make room:": "已保存。为腾出容量，模型合并了以下条目：",
  "Saved. {count} entry moved out to make room:|Saved. {count} entries moved out to make room:":
    "已保存。为腾出容量，移出了 {count} 个条目：",
  "Saving adds your text as a new entry.": "保存会把你的文本添加为新条目。",
  "Set the importance": "设置重要性",
  Unpin: "取消固定",
  Unpinned: "已取消固定",
  "When Runtime is full, the least important entries move out. Recall still finds them.":
    "运行时记忆写满后，最不重要的条目会被移出，但仍可被召回。",
  "Work their change into your text, choose Keep mine, and save. Cancel keeps theirs.":
    "把对方的更改并入你的文本，选择“保留我的”后保存。取消则保留对方的版本。",
};
