/** Projects, and moving records between them. */
export const projects = {
  "A project is listed once something is saved in its folder.":
    "在文件夹中保存内容后，项目才会列出。",
  "Each project has a memory of its own, over a personal layer that all share.":
    "每个项目都有自己的记忆，并共用一个个人层。",
  "Every project sees these records. Lists mark them “All projects”.":
    "所有项目都能看到这些记录，列表中标为“所有项目”。",
  "Every project still sees them. Move those that belong to one, and keep the rest.":
    "所有项目仍能看到它们。请移走属于某个项目的记录，保留其余的。",
  "Find a project": "查找项目",
  "It is no project yet. Open the workbench in that folder to sort them.":
    "该文件夹还不是项目。请在其中打开工作台再整理。",
  "Keep the rest as personal": "其余留在个人层",
  "Move records": "移动记录",
  "Move this record|Move {count} records": "移动 {count} 条记录",
  "Move to": "移动到",
  "Move {count} record|Move {count} records": "移动 {count} 条记录",
  "Moved {count} record to {place}|Moved {count} records to {place}":
    "已将 {count} 条记录移到{place}",
  "Narrow the list to choose them one by one.": "缩小范围后可逐条选择。",
  "No folder on this machine": "本机没有其文件夹",
  "No project": "无项目",
  "No project matches.": "没有匹配的项目。",
  "No record is chosen yet.": "尚未选择任何记录。",
  "No record matches.": "没有匹配的记录。",
  "Only those that contain": "仅限包含以下文字的记录",
  "Open now": "当前项目",
  "Open Settings": "打开设置",
  "Personal layer": "个人层",
  "Personal layer: all projects see it": "个人层：所有项目可见",
  "Project: {name}": "项目：{name}",
  Projects: "项目",
  "Projects need the scope “One for each project”, and no folder of your own.":
    "要区分项目，请将范围设为“每个项目一份”，且不要指定自定义文件夹。",
  "Sort them": "整理",
  "Space: {name}": "空间：{name}",
  Switch: "切换",
  "Switch project": "切换项目",
  "the personal layer": "个人层",
  "They stay in the personal layer": "它们将留在个人层",
  "This folder is excluded from memory": "此文件夹已被排除在记忆之外",
  "This project: {name}": "本项目：{name}",
  "This root is not divided into projects": "此根目录不区分项目",
  "Your projects": "你的项目",
  "{count} of them cites files in {folder}|{count} of them cite files in {folder}":
    "其中 {count} 条引用了 {folder} 中的文件",
  "{count} record is older than projects|{count} records are older than projects":
    "有 {count} 条记录保存于区分项目之前",
};
