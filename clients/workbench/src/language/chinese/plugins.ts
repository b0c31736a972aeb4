/** The page of a plugin's Source. */
export const plugins = {
  "Only a page on the server's own machine may do that.": "只有服务器本机上的页面才能执行此操作。",
  "{field} is not valid JSON.": "{field} 不是有效的 JSON。",
  "As JSON.": "以 JSON 填写。",
  "A text could name a program or a path, so it is set in a terminal. Put it in place of VALUE:":
    "文本可能指向程序或路径，因此须在终端中设置。请用它替换 VALUE：",
  "Agents are given this Source.": "智能体可以使用此来源。",
  "Agents are not given this Source": "智能体无法使用此来源",
  "May replace or remove records": "可能替换或移除记录",
  Run: "运行",
  "Some results were left out or cut.": "部分结果被省略或截断。",
  "Switched on": "已开启",
  "The plugin did not confirm a change": "插件未确认有更改",
  "The Strategy in force leaves it out. “General” takes every Source.":
    "当前策略不包含它。“通用”策略会包含所有来源。",
  "What it offers to every turn": "它为每个轮次提供的内容",
  Writes: "会写入",
};
