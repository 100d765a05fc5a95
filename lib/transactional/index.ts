export { withWriteScope } from './with-write-scope.js';
