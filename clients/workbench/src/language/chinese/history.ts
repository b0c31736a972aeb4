/** Phrases of the History page. */
export const history = {
  "Changes of this session": "此会话的更改",
  "Erased: cannot be undone": "已抹除：无法撤销",
  "Only the changes of one session or run": "仅显示一个会话或一次运行的更改",
  "Only the changes to one record": "仅显示一条记录的更改",
  "Show all changes": "显示全部更改",
  "Show {count} more": "再显示 {count} 项",
  "Taken back": "已撤回",
  "Undo this change?|Undo these {count} changes?": "撤销此更改？|撤销这 {count} 项更改？",
};
