/** Phrases of the dialogs, forms and messages that every page uses. */
export const shared = {
  "Both layers": "两层",
  Erase: "抹除",
  Layer: "层",
  "Only {done} of {total} changes were made": "{total} 项更改中只完成了 {done} 项",
  "Select all": "全选",
  "Select none": "取消选择",
  "Select: {text}": "选择：{text}",
  Selection: "所选内容",
  "Show it in all projects": "在所有项目中显示",
  "This project": "此项目",
  "This Source is switched off, and its data is kept. Switch it on in Settings, under Strategy.":
    "此来源已关闭，数据仍保留。可在“设置”的“策略”中开启。",
  "{count} selected": "已选 {count} 项",
  "Continue editing": "继续编辑",
  "Discard the draft": "丢弃草稿",
  "It changed while you were editing": "你编辑期间，它已被更改",
  "It was removed while you were editing": "你编辑期间，它已被移除",
  "Its text is removed everywhere, History included. This is final.":
    "其文本将从所有位置（包括历史）抹除，且无法恢复。",
  "Memory is read-only. To allow changes, run `mnemon-server settings set writeEnabled true`.":
    "记忆为只读。如需允许更改，请运行 `mnemon-server settings set writeEnabled true`。",
  "Nothing was saved. Write down where the secret is kept, and leave out its value.":
    "未保存任何内容。请记下密钥的存放位置，不要写出它的值。",
  "Someone else changed it first, so nothing was done. Look at it as it is now, then try again.":
    "其他人先一步更改了它，因此未做任何操作。请查看最新内容后重试。",
  "Stored now": "当前存储的内容",
  "The record has changed since you typed this. Saving replaces what is stored now.":
    "你输入这些内容之后，该记录已被更改。保存将替换当前存储的内容。",
  "The server took the request, but does not show the change. See History before you try again.":
    "服务器已接受请求，但未显示该更改。重试之前请先查看历史。",
  "Your draft is kept": "草稿已保留",
  "Your unsaved draft is restored": "已恢复未保存的草稿",
  "Your version": "你的版本",
};
