/** Projects, and moving records between them. */
export const projects = {
  "Move this record|Move {count} records": "移动 {count} 条记录",
  "Move to": "移动到",
  "Moved {count} record to {place}|Moved {count} records to {place}":
    "已将 {count} 条记录移到{place}",
  "Personal layer: all projects see it": "个人层：所有项目可见",
  "Space: {name}": "空间：{name}",
  "the personal layer": "个人层",
  "This project: {name}": "本项目：{name}",
};
