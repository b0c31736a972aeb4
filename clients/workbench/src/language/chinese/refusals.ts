export const refusals = {
  "An entry holds at most {most} bytes, and this one has {size}. Shorten it, or store it as a document.":
    "一个条目最多 {most} 字节，此条目有 {size} 字节。请缩短，或存为文档。",
  "Another space is already called {name}.": "已有名为 {name} 的空间。",
  "Did you mean {file}?": "是指 {file} 吗？",
  "It was removed or moved, or it is in another project.": "它已被移除或移走，或者属于另一个项目。",
  "Only the last {count} turns are kept.": "只保留最近 {count} 个轮次。",
  "The Pack cannot be opened": "无法打开记忆包",
  "The Pack is encrypted. Give its passphrase.": "记忆包已加密，请输入口令。",
  "The passphrase is wrong, or the Pack is damaged.": "口令有误，或记忆包已损坏。",
  "The service refused": "服务拒绝了请求",
  "The service gave no clear answer": "服务未给出明确答复",
  "This file is not a Pack.": "此文件不是记忆包。",
  "This is not possible now": "当前无法执行",
  "at most {most} characters fit": "最多 {most} 个字符",
  "at most {most} fit": "最多 {most} 项",
  "it has a character or a form that is not allowed": "含有不允许的字符或格式",
  "it must be {least} or more": "不能小于 {least}",
  "it must be {most} or less": "不能大于 {most}",
  "it must not be empty": "不能为空",
  "must be a git branch name of up to {most} characters, with no space, `..` or any of ":
    "须为 Git 分支名，最多 {most} 个字符，不能含空格、`..` 或以下字符：",
  "there is no file {file}": "没有文件 {file}",
  "{file} is outside the workspace": "{file} 不在工作区内",
  "{text} has changed since, so nothing was undone. Undo the later change first, in History.":
    "{text} 之后又有更改，因此未撤销。请先在“历史”中撤销较晚的更改。",
  "{used} of {limit} bytes are used, and this would need {needed}. Shorten the text, remove entries, or give them more room in Settings.":
    "已用 {used} 字节，上限 {limit}，保存后将需要 {needed}。请缩短文本、移除条目，或在“设置”中调大容量。",
};
