/** The Review page, and the reasons that the server gives for its findings. */
export const review = {
  "Both are true": "两条都对",
  "Bring it back": "恢复它",
  "Check again": "重新检查",
  "Conflicts from sync": "同步产生的冲突",
  "From your team": "来自团队",
  "In place of: {text}": "取代：{text}",
  "It expired on {date}.": "已于 {date} 过期。",
  "It rests on {files}, which changed.": "它所依据的 {files} 已变动。",
  "It stays out of this machine. The team keeps it.": "它不会进入这台机器，团队仍会保留它。",
  "Keep the older": "保留较旧的",
  "Keep this": "保留这个",
  "Leave it retired": "保持停用",
  "Name the second version": "为第二个版本命名",
  "Once approved, these changes reach your agent in every turn of this project.":
    "批准后，这些改动会影响智能体在本项目中的每一轮。",
  "Reject this removal?": "拒绝这次移除？",
  "The entry stays in use on this machine.": "该条目会继续在这台机器上使用。",
  "To be removed": "待移除",
  "Reject this entry?": "拒绝这个条目？",
  "The lines that only this version has": "只有这个版本才有的行",
  "Two machines changed the same part of a document.": "两台机器修改了文档的同一部分。",
  "Two machines reworded one entry.": "两台机器改写了同一个条目。",

  "One denies what the other states.": "一条否定了另一条的说法。",
  "One says that the work is under way, the other that it is over.":
    "一条说工作仍在进行，另一条说已经结束。",
  "The Go mnemon deleted it to make room. Restore or forget it.":
    "Go 版 mnemon 为腾出空间删除了它。请恢复或遗忘它。",
  "The Go mnemon took these for the same fact, and retired the older. Restore or forget it.":
    "Go 版 mnemon 认为两者是同一事实，停用了较旧的一条。请恢复或遗忘它。",
  "They give different numbers.": "两者给出的数字不同。",
  "They give different values for the same subject.": "两者对同一主体给出了不同的值。",
  "They speak of the same thing, so the newer may replace the older.":
    "两者说的是同一件事，较新的可能取代较旧的。",
  "They use nearly the same words.": "两者的措辞几乎相同。",
  "Two machines corrected one memory in different ways.": "两台机器以不同方式更正了同一条记忆。",
};
