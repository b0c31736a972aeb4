/** Phrases of the Documents page. */
export const documents = {
  "(removed)": "（已删除）",
  "Active and archived": "使用中和已归档",
  "Archive this document?|Archive {count} documents?": "归档此文档？|归档这 {count} 篇文档？",
  "Changed by both: {field}": "双方都更改了：{field}",
  Compare: "比较",
  "Compare from": "比较的起点",
  "Compare to": "比较的终点",
  "Delete this document?|Delete {count} documents?": "删除此文档？|删除这 {count} 篇文档？",
  "Erase this document?": "抹除此文档？",
  "It leaves everyday search. No space is on to keep a pointer to it, so look for it under Archived.":
    "它将不再出现在日常搜索中。没有已启用的空间来保存指向它的记忆，请到“已归档”中查找。",
  "Optional. What it should be found by.": "可选。写下日后查找它时会用到的内容。",
  "Revision {revision} of {latest}": "修订版 {revision}，共 {latest} 个",
  "Saved. {count} document was archived to make room.|Saved. {count} documents were archived to make room.":
    "已保存。为腾出容量，归档了 {count} 篇文档。",
  "Saving makes a new document of your text.": "保存会用你的文本新建一篇文档。",
  "Saving restores it, with your changes.": "保存会恢复它，并带上你的更改。",
  Summary: "摘要",
  "The text is the same.": "正文相同。",
  "This document is archived": "此文档已归档",
  "This document was deleted, or moved to another project": "此文档已删除，或已移到其他项目",
  "Use both": "两者都用",
  "Use mine": "用我的",
  "Use theirs": "用对方的",
};
